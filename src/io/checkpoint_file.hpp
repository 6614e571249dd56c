// The file of a checkpoint, as docs/checkpoints.md lays it out. All is collective.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpi/agreement.hpp"
#include "mpi/split.hpp"

namespace foxgrid::detail {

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
};

}  // namespace foxgrid::detail
