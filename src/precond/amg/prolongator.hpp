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

// What the finest level of a scalar matrix shows, for the levels below it.
struct GraphTraits {
  bool has_scaled_rows = false;
  bool has_stretched_elements = false;
  bool is_network = false;  // its neighbourhoods hardly overlap, so smoothing would fill the levels
};

// These are collective, and replace the modes by the next level's. They return nothing if the
// matrix does not coarsen.

// Smoothed aggregation's P = (I - w D^-1 A) T, where T is the modes cut into aggregates and made
// orthonormal. `largest` is about the largest eigenvalue of D^-1 A. The finest level has no
// `traits` yet, and finds them.
std::optional<TransferMatrices> symmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                    const std::vector<double>& inverse_diagonal,
                                                    double largest, Modes& modes,
                                                    std::optional<GraphTraits>& traits);

// R is smoothed by A's transpose, so it leans upwind as P leans downwind.
std::optional<TransferMatrices> nonsymmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                       const std::vector<double>& inverse_diagonal,
                                                       Modes& modes);

}  // namespace foxgrid::detail
