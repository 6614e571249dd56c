// Orders of a mesh's nodes that keep neighbours close. None depends on the ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// All are collective. An order is the new number of each of this rank's nodes.

// The share of the entries that lie more than an eighth of the matrix from its diagonal. A mesh in
// a local order has next to none, and one at random three quarters.
template <class T>
double share_of_far_entries(const Communicator& comm, const RowMatrix<T>& a);

// Along a Z-shaped curve. Each axis has a value for each of this rank's nodes.
std::vector<std::int64_t> morton_order(const Communicator& comm, std::int64_t first_node,
                                       const std::vector<std::vector<double>>& axes);

// Cuthill and McKee's, level by level. Empty if it takes more than `most_levels`.
std::optional<std::vector<std::int64_t>> level_order(const Runtime& runtime,
                                                     const BlockMatrix& graph,
                                                     std::int64_t most_levels);

}  // namespace foxgrid::detail
