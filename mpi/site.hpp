#pragma once

#include <cstdint>

#include "kernels/device.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// Where a stream of items is worked on.
struct Site {
  // A kernel's offsets are 32-bit, and its scratch grows with the chunk.
  static constexpr std::int64_t default_chunk_items = std::int64_t{1} << 28;

  const Communicator& comm;
  Device& device;
  Stream& on;
  std::int64_t chunk_items = default_chunk_items;  // a power of two, up to 2^30
};

}  // namespace foxgrid::detail
