// Chooses the grid, the layers and the idle ranks of a product, from the traffic that each choice
// would have within the workspace. Limits count entries.
#pragma once

#include <cstdint>

#include "dense/product_plan.hpp"

namespace foxgrid::detail::fox {

// The entries that the busiest rank receives, by their way there.
struct Receipts {
  double along_row = 0;      // A's panels
  double along_column = 0;   // B's panels
  double redistributed = 0;  // pieces of the factors, and terms of C

  [[nodiscard]] double total() const { return along_row + along_column + redistributed; }
};

// The plan has no tiles yet. A panel is sent again for each tile of C that needs it.
Receipts receipts_of(const ProductShape& shape, Plan plan, std::int64_t limit);

// The most layers that choose_plan takes, however high the limit.
int most_layers(int ranks, int layers, bool same_bits);

// With 1 layer, the cheapest plan on C's grid. With 0, that or a rearranged one.
Plan choose_plan(const ProductShape& shape, int layers, std::int64_t limit);

// The same product, with all three matrices as checkerboards on a grid of `rows` rows.
ProductShape on_grid(ProductShape shape, int rows);

// The rows of the grid on which choose_plan does best. The shape's own grid should be the one that
// moves least in one layer on one node, and wins a near tie.
int best_grid_rows(const ProductShape& shape, int layers, std::int64_t limit);

}  // namespace foxgrid::detail::fox
