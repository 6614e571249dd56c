#pragma once

#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Collective. A colour, from 0, for each of this rank's nodes of a square matrix, such that no
// neighbours share one. A grid gets the red and black that SOR's theory needs. The colours do not
// depend on the ranks. `halo` is the matrix's.
std::vector<std::int32_t> colour_nodes(const Runtime& runtime, const BlockMatrix& a,
                                       const HaloPlan& halo);

}  // namespace foxgrid::detail
