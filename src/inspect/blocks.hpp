// Finds the small dense blocks that a mesh with several unknowns at each node gives.
#pragma once

#include <cstdint>

#include "mpi/communicator.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

// Rows. Holds whole blocks of every size that is tried.
inline constexpr std::int64_t block_window = 60;

struct Blocks {
  int size = 1;
  double fill = 1;  // the share of their places that hold an entry
};

// Collective. For an n x n matrix whose ranks hold whole windows. A large one is sampled.
Blocks find_blocks(const Communicator& comm, std::int64_t n, std::int64_t first_row,
                   const Csr<double>& own);

}  // namespace foxgrid::detail
