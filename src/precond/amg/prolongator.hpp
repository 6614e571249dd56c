#pragma once

#include <optional>
#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// The vectors that a level's matrix nearly annihilates, which the next level must represent.
struct Modes {
  int count = 1;
  std::vector<double> values;  // `count` for each of the rank's single rows
};

// Collective. Smoothed aggregation's P = (I - w D^-1 A) T, where T is the modes cut into aggregates
// and made orthonormal. Replaces the modes by the next level's. `largest` is about the largest
// eigenvalue of D^-1 A. Empty if the matrix does not coarsen.
std::optional<BlockMatrix> smoothed_prolongator(const Runtime& runtime, const BlockMatrix& a,
                                                const std::vector<double>& inverse_diagonal,
                                                double largest, Modes& modes);

}  // namespace foxgrid::detail
