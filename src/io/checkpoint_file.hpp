// The file of a checkpoint, as docs/checkpoints.md lays it out.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpi/agreement.hpp"
#include "mpi/split.hpp"

namespace foxgrid::detail {

class FileLock;

// For one rank. Throws if a checkpoint could not be written there, or another job is using it.
void check_checkpoint_path(const std::string& path);

// Collective. Keeps other jobs from the checkpoint, or refuses it if one is using it. Rank 0 gets
// the lock.
std::shared_ptr<const FileLock> claim_checkpoint(const Communicator& comm, const std::string& path);

// All is collective, its construction too.
struct CheckpointFile {
  // This rank's rows of one of the vectors.
  using Part = std::function<void(std::int64_t vector, std::span<std::byte> values)>;

  // Replaces the file, but only by a whole one.
  void write(const std::vector<std::uint64_t>& scalars, const Part& fill) const;
  // Returns the scalars, or nothing if there is no file. Refuses one that is damaged, or of other
  // settings or another fingerprint.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> read(const Part& take) const;

  const Communicator& comm;
  std::string path;
  std::string settings;  // for the user to read
  std::uint64_t fingerprint = 0;
  Split rows;
  std::int64_t value_bytes = 0;
  std::int64_t vectors = 0;
  std::shared_ptr<const FileLock> lock = claim_checkpoint(comm, path);
};

}  // namespace foxgrid::detail
