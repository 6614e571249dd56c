// What scanning and partitioning a file have in common.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foxgrid/array_files.hpp"
#include "io/arrays/array_outputs.hpp"
#include "io/stream/cost_timer.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// All but the accessors is collective.
class FileRun {
 public:
  // Checks the outputs, and then opens the input.
  FileRun(Runtime& runtime, const std::string& input, const std::vector<std::string>& outputs,
          const ArrayFileOptions& options);

  [[nodiscard]] ArrayShape shape() const { return input_->shape(); }
  // The most items that a rank has of a batch.
  [[nodiscard]] std::int64_t per_rank() const { return per_rank_; }
  [[nodiscard]] const ArrayOutputs& outputs() const { return outputs_; }
  [[nodiscard]] ArrayFileResult& result() { return result_; }
  [[nodiscard]] const Communicator& comm() const { return comm_; }

  std::unique_ptr<ArraySource> open(const std::string& name, const std::string& format,
                                    const std::string& type, SizeLimit limit = {});
  // Reads each batch into `items`, and calls `body`. This is one of `passes` over the input.
  void pass(int passes, std::byte* items, const std::function<void(const Batch&)>& body);

  // `counts` are those of the groups, or empty if no output needs them. Groups that share an
  // output need them unless it is sequential.
  void start(ItemType type, int groups, const std::vector<std::int64_t>& counts,
             Attributes attributes);
  // The next items of a group, which follow those of the lower ranks.
  void put(int group, std::span<const std::byte> items);
  ArrayFileResult finish();

 private:
  struct Group {
    std::int64_t start = 0;  // in its output
    std::int64_t count = 0;
    std::uint64_t own_checksum = 0;
    std::string text;
  };

  void keep_small(Group& group, std::span<const std::byte> items);

  Runtime& runtime_;
  const Communicator& comm_;
  const ArrayFileOptions& options_;
  std::string input_name_;
  ArrayFileResult result_;
  ArrayOutputs outputs_;
  std::unique_ptr<ArraySource> input_;
  std::int64_t per_rank_ = 0;
  int passes_done_ = 0;
  ItemType output_type_ = ItemType::u8;
  std::vector<Group> groups_;
  std::int64_t written_ = 0;
};

ArrayFileResult run_scan_file(Runtime& runtime, const std::string& input,
                              const std::vector<std::string>& outputs,
                              const ScanFileOptions& options);

// Select keeps only the first group.
ArrayFileResult run_partition_file(Runtime& runtime, const std::string& input,
                                   const std::vector<std::string>& outputs,
                                   const SelectFileOptions& options, bool selects);

}  // namespace foxgrid::detail
