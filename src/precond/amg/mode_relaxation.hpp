// Finds the smooth mode of a scalar matrix whose rows and columns have been scaled.
#pragma once

#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Collective. Relaxes A mode = 0, but for the rows where the mode is zero. `largest` is about the
// largest eigenvalue of D^-1 A.
void relax_mode(const Runtime& runtime, const BlockMatrix& a,
                const std::vector<double>& inverse_diagonal, double largest,
                std::vector<double>& mode);

}  // namespace foxgrid::detail
