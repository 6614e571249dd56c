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

struct TransferMatrices {
  BlockMatrix prolongator;
  std::optional<BlockMatrix> restrictor = {};  // unless it is the prolongator's transpose
};

// These are collective, and replace the modes by the next level's. They return nothing if the
// matrix does not coarsen.

// Smoothed aggregation's P = (I - w D^-1 A) T, where T is the modes cut into aggregates and made
// orthonormal. `largest` is about the largest eigenvalue of D^-1 A.
std::optional<TransferMatrices> symmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                    const std::vector<double>& inverse_diagonal,
                                                    double largest, Modes& modes);

// R is smoothed by A's transpose, so it leans upwind as P leans downwind.
std::optional<TransferMatrices> nonsymmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                       const std::vector<double>& inverse_diagonal,
                                                       Modes& modes);

}  // namespace foxgrid::detail
