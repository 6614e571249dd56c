#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/stream/input_file.hpp"
#include "io/stream/size_limit.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// A long list cut into blocks, so few that each rank can keep a number for every one.
struct Blocks {
  std::int64_t items = 0;
  std::int64_t length = 1;

  static Blocks of(std::int64_t items, std::int64_t least_length) {
    return {items, std::max(least_length, ceil_div(items, 1 << 16))};
  }
  [[nodiscard]] std::int64_t count() const { return ceil_div(items, length); }
  [[nodiscard]] Range operator[](std::int64_t block) const {
    return {block * length, std::min(items, (block + 1) * length)};
  }
};

// An input that its readers can read at any offset. They are all ranks if all can see it, and else
// rank 0 alone.
class BinaryFile {
 public:
  // Collective.
  BinaryFile(const Communicator& comm, InputFile file, SizeLimit limit);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] const std::string& object() const { return object_; }
  [[nodiscard]] std::int64_t size() const { return file_.size(); }
  // For a reader to check before it unpacks or loads an array.
  [[nodiscard]] const SizeLimit& limit() const { return limit_; }
  [[nodiscard]] int readers() const { return readers_; }
  // All ranks must call it together.
  void leave_to_rank_0() { readers_ = 1; }

  // These three are for readers.
  [[nodiscard]] const std::string& path() const { return file_.path(); }
  [[nodiscard]] std::shared_ptr<const RangeFile> bytes() const { return bytes_; }
  // So many bytes, or what there is.
  [[nodiscard]] std::string bytes_at(std::int64_t offset, std::int64_t count) const;

  // Collective. Runs `work`, which must not communicate, on the readers.
  void on_readers(const std::function<void()>& work) const;
  // Collective. The readers share the blocks, and all ranks get `width` numbers for each.
  [[nodiscard]] std::vector<std::int64_t> tally_blocks(
      const Blocks& blocks, int width,
      const std::function<void(Range items, std::int64_t* numbers)>& measure) const;

 private:
  const Communicator& comm_;
  std::string object_;
  SizeLimit limit_;
  SeekableFile file_;
  int readers_;
  std::shared_ptr<const RangeFile> bytes_;
};

}  // namespace foxgrid::detail
