// The orders of a mesh's nodes in which checkpoints of version 1 hold x. They must never change.
#pragma once

#include <cstdint>
#include <vector>

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Both are collective. An order is the new number of each of this rank's nodes.

// Along a Z-shaped curve. Each axis has a value for each of this rank's nodes.
std::vector<std::int64_t> morton_order(const Communicator& comm, std::int64_t first_node,
                                       const std::vector<std::vector<double>>& axes);

// Cuthill and McKee's, level by level.
std::vector<std::int64_t> level_order(const Runtime& runtime, const BlockMatrix& graph);

}  // namespace foxgrid::detail
