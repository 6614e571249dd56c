#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/arrays/array_source.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

// Keeps records that could be read only once, in order, so that any batch of them can be read
// again. Each rank has its own in an unlinked file in TMPDIR.
class Spool {
 public:
  Spool(const Communicator& comm, std::int64_t record_bytes)
      : comm_(comm), record_bytes_(record_bytes) {}

  // Collective. The ranks' records follow one another.
  void append(std::span<const std::byte> records);
  [[nodiscard]] std::int64_t count() const { return count_; }
  // Collective.
  void read(const Batch& batch, std::byte* to) const;

 private:
  struct Round {
    Range records;
    RowPartition owners;  // counted from the round's first
    std::int64_t offset;  // of this rank's part in its file
  };

  const Communicator& comm_;
  std::int64_t record_bytes_;
  std::optional<RangeFile> file_;
  std::int64_t file_bytes_ = 0;
  std::int64_t count_ = 0;
  std::vector<Round> rounds_;
};

}  // namespace foxgrid::detail
