// ILU(0) in an order by colours, with a node's unknowns as a block. It runs on the host, and gives
// the same factors on any ranks.
#pragma once

#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// M = D (I + L) (I + U)
struct IncompleteFactors {
  BlockMatrix triangles;              // L and U, on the matrix's pattern
  std::vector<std::int32_t> colours;  // of this rank's nodes
  std::vector<double> inverses = {};  // of D's blocks
};

// Collective. With `must_be_definite`, the diagonal is raised until every pivot is positive, so it
// must be positive itself. Otherwise a pivot that vanishes is replaced.
IncompleteFactors factor_incompletely(const Runtime& runtime, BlockMatrix a, bool must_be_definite);

}  // namespace foxgrid::detail
