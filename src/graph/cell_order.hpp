// An order of a mesh's nodes in which any run is a compact part. It needs no coordinates.
//
// Cells grow around seeds that a hash picks. Their small graph is ordered by recursive bisection,
// and the nodes follow their cells, after a filter has smoothed the borders.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sparse/row_order.hpp"

namespace foxgrid::detail {

// Collective. The new number of each node, of `block` rows, whose first row this rank has. Only
// the parts depend on the ranks. Empty for a graph without geometry, which no order would help.
std::optional<NewOrder> cell_order(const Runtime& runtime, const RowPattern& a, int block);

}  // namespace foxgrid::detail
