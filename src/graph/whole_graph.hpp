// The graph of a matrix's nodes, whole on every rank, as an ordering library needs it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Undirected, and without loops.
struct Graph {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> neighbours;
  std::vector<std::int32_t> weights;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(weights.size()); }
  [[nodiscard]] std::span<const std::int32_t> around(std::int32_t vertex) const {
    return std::span(neighbours).subspan(starts[vertex], starts[vertex + 1] - starts[vertex]);
  }
};

// This rank's rows, as runs that are one node each. The last start is the number of rows.
using NodeStarts = std::vector<std::int32_t>;

// Nodes of `block` rows. If that is 1, they are runs of rows that join nearly the same nodes. A row
// that is marked in `alone`, by its global number, is a node by itself. None depends on the ranks.
NodeStarts find_nodes(const RowPattern& a, std::int64_t first_row, int block,
                      std::span<const std::uint8_t> alone = {});

// Collective. Of the pattern of A + A'. A vertex weighs as much as its node has rows. With
// `row_targets`, each row must be a node, and row i is first moved to row_targets[i].
Graph gather_graph(const Runtime& runtime, const RowPattern& a, const NodeStarts& nodes,
                   std::span<const std::int32_t> row_targets = {});

}  // namespace foxgrid::detail
