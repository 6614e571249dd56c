// Where a solver's checkpoints go. The solvers know nothing of files.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

inline constexpr std::uint64_t checkpoint_version = 3;

struct CheckpointHeader {
  std::uint64_t version = checkpoint_version;
  std::string settings;  // for the user to read
  std::uint64_t fingerprint = 0;
  std::vector<std::uint64_t> scalars = {};
};

// The vectors that follow the header.
struct CheckpointVectors {
  RowPartition rows;
  std::int64_t value_bytes = 0;
  std::int64_t count = 0;
  // Fills or takes this rank's rows of one of them. It must not communicate.
  std::function<void(std::int64_t vector, std::span<std::byte> values)> part;
};

// All calls are collective, and refuse a checkpoint that is damaged.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  // Replaces the last one, but only by a whole one.
  virtual void write(const CheckpointHeader& header, const CheckpointVectors& vectors) = 0;
  // Empty if there is none.
  virtual std::optional<CheckpointHeader> read_header() = 0;
  // Of the checkpoint whose header has been read.
  virtual void read_vectors(const CheckpointVectors& vectors) = 0;
};

}  // namespace foxgrid::detail
