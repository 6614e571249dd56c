// Groups the nodes of a level into the nodes of the next.
#pragma once

#include <cstdint>
#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

struct Aggregates {
  static constexpr std::int64_t none = -1;  // a node that smoothing deals with alone

  std::vector<std::int64_t> of_node;  // numbered over all ranks, in the order of their roots
  RowPartition roots;                 // by the ranks that have them
  std::vector<std::uint8_t> strong;   // of each block of the matrix
};

// Which links of a scalar matrix are strong. Sizes are squares, once the diagonal is scaled to 1.
struct ScalarStrength {
  // Of the heaviest at a link's ends. Rows have few links, and would make small aggregates of only
  // the strongest.
  double least_share = 1.0 / 16;
  // A positive entry cancels the negative ones of about its size, as across a stretched element.
  bool cancels = false;
};

// Collective. `inverse_diagonal` is that of the rank's single rows. A matrix that is not
// symmetric comes with its transpose, on the same pattern.
Aggregates aggregate(const Runtime& runtime, const BlockMatrix& a,
                     const std::vector<double>& inverse_diagonal, ScalarStrength strength = {},
                     const BlockMatrix* transpose = nullptr);

}  // namespace foxgrid::detail
