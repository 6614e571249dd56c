// The files that one run writes arrays to. None takes its name before all are whole.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array_source.hpp"
#include "io/stream/joint_files.hpp"
#include "io/stream/target.hpp"

namespace foxgrid::detail {

// All but the accessors is collective. Each rank writes its own items into a binary file, and
// text passes through rank 0.
class ArrayOutputs {
 public:
  // Fails now if one cannot be written. Datasets may share an HDF5 file.
  ArrayOutputs(const Communicator& comm, const std::vector<std::string>& names);

  [[nodiscard]] int size() const { return static_cast<int>(outputs_.size()); }
  // Whether start() must be given the counts.
  [[nodiscard]] bool needs_counts() const;
  // Whether the items must come in their order.
  [[nodiscard]] bool is_sequential(int output) const { return outputs_[output].target.is_text(); }

  // `counts` has one for each output, or is empty.
  void start(ItemType type, const std::vector<std::int64_t>& counts, const Attributes& attributes);
  // `first` is the position of this rank's items.
  void write(int output, std::int64_t first, std::span<const std::byte> items);
  void commit();

 private:
  struct Output {
    Target target;
    std::optional<JointText> text;
    JointStaging* staging = nullptr;
    std::optional<RangeFile> file;
    std::int64_t offset = 0;  // of the first item in the file
    std::int64_t own_count = 0;
  };

  [[nodiscard]] std::string header_of(const Target& target, std::int64_t count) const;
  void lay_out(Output& output, std::int64_t count, const Attributes& attributes);

  const Communicator& comm_;
  ItemType type_ = ItemType::u8;
  std::map<std::string, JointStaging> stagings_;  // the binary files, by their resolved paths
  std::deque<Output> outputs_;
};

}  // namespace foxgrid::detail
