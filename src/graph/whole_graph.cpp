#include "graph/whole_graph.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/metis.hpp"
#include "mpi/whole_list.hpp"

namespace foxgrid::detail {
namespace {

std::span<const std::int32_t> columns_of(const RowPattern& a, std::int32_t row) {
  return std::span(a.columns).subspan(a.starts[row], a.starts[row + 1] - a.starts[row]);
}

// Two unknowns of a node join the same unknowns, or each joins its own kind in the same nodes. The
// second looks like neighbours on a grid, but those join each other. Assembly may have dropped a
// few entries that cancel.
bool is_same_node(const RowPattern& a, std::int32_t first, std::int32_t row) {
  constexpr std::size_t least_entries = 8;
  const std::span<const std::int32_t> left = columns_of(a, first);
  const std::span<const std::int32_t> right = columns_of(a, row);
  if (left.size() < least_entries) return false;
  const std::int64_t shift = std::binary_search(left.begin(), left.end(), row) ? 0 : row - first;
  std::ptrdiff_t misses_left =
      std::ssize(left) / 7 - std::max<std::ptrdiff_t>(std::ssize(right) - std::ssize(left), 0);
  std::size_t r = 0;
  for (std::size_t l = 0; l < left.size() && misses_left >= 0; ++l) {
    const std::int64_t column = a.numbering.global(left[l]);
    while (r < right.size() && a.numbering.global(right[r]) < column) ++r;
    bool is_found = false;
    for (std::size_t near = r; near < right.size() && !is_found; ++near) {
      const std::int64_t ahead = a.numbering.global(right[near]) - column;
      if (ahead > shift) break;
      is_found = ahead == 0 || ahead == shift;
    }
    misses_left -= is_found ? 0 : 1;
  }
  return misses_left >= 0;
}

bool is_undirected(const Graph& graph) {
  std::uint64_t imbalance = 0;
  for (std::int32_t v = 0; v < graph.size(); ++v) {
    for (const std::int32_t u : graph.around(v)) {
      const std::uint64_t edge = scramble(std::uint64_t(std::min(u, v)) << 32U | std::max(u, v));
      imbalance += u < v ? edge : -edge;
    }
  }
  return imbalance == 0;
}

std::int32_t checked_links(std::int64_t count) {
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw bad_input("{} links between nodes are more than a factorization can order; use CG",
                    count);
  }
  return static_cast<std::int32_t>(count);
}

// Edge (v, u) becomes the two between target(v) and u.
Graph symmetrized(const Graph& directed, std::span<const std::int32_t> targets) {
  const std::int32_t n = directed.size();
  const auto each_edge = [&](const auto& body) {
    for (std::int32_t v = 0; v < n; ++v) {
      const std::int32_t from = targets.empty() ? v : targets[v];
      for (const std::int32_t to : directed.around(v)) {
        if (to == from) continue;
        body(from, to);
        body(to, from);
      }
    }
  };
  Graph graph{std::vector<std::int32_t>(n + 2), {}, directed.weights};
  graph.neighbours.resize(checked_links(2 * std::ssize(directed.neighbours)));
  each_edge([&](std::int32_t from, std::int32_t) { ++graph.starts[from + 2]; });
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  each_edge(
      [&](std::int32_t from, std::int32_t to) { graph.neighbours[graph.starts[from + 1]++] = to; });
  graph.starts.pop_back();

  std::vector<std::int32_t> seen_by(n, -1);
  std::int32_t kept = 0;
  for (std::int32_t v = 0, e = 0; v < n; ++v) {
    for (; e < graph.starts[v + 1]; ++e) {
      const std::int32_t u = graph.neighbours[e];
      if (std::exchange(seen_by[u], v) != v) graph.neighbours[kept++] = u;
    }
    graph.starts[v + 1] = kept;
  }
  graph.neighbours.resize(kept);
  return graph;
}

}  // namespace

NodeStarts find_nodes(const RowPattern& a, std::int64_t first_row, int block,
                      std::span<const std::uint8_t> alone) {
  constexpr int largest_found = 6;
  NodeStarts starts;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    const std::int64_t global = first_row + row;
    const bool must_start = global % leaf_unit == 0 ||
                            (!alone.empty() && (alone[global] != 0 || alone[global - 1] != 0));
    if (must_start || (block > 1 ? global % block == 0
                                 : row - starts.back() == largest_found ||
                                       !is_same_node(a, starts.back(), row))) {
      starts.push_back(row);
    }
  }
  starts.push_back(a.local_rows());
  return starts;
}

Graph gather_graph(const Runtime& runtime, const RowPattern& a, const NodeStarts& nodes,
                   std::span<const std::int32_t> row_targets) {
  const Communicator& comm = runtime.comm();
  const std::int64_t own_nodes = std::ssize(nodes) - 1;
  std::vector<std::int32_t> sizes;
  agree(comm, [&] {
    for (std::int64_t v = 0; v < own_nodes; ++v) sizes.push_back(nodes[v + 1] - nodes[v]);
  });
  Graph graph;
  graph.weights = on_all_ranks(comm, std::move(sizes));

  const std::int64_t first_node = comm.sum_before(own_nodes);
  std::vector<std::int32_t> degrees;
  std::vector<std::int32_t> neighbours;
  agree(comm, [&] {
    std::vector<std::int32_t> node_of_row;
    for (std::int32_t v = 0; v < graph.size(); ++v)
      node_of_row.insert(node_of_row.end(), graph.weights[v], v);
    std::vector<std::int32_t> seen_by(graph.size(), -1);
    for (std::int32_t v = 0; v < own_nodes; ++v) {
      const std::size_t before = neighbours.size();
      if (row_targets.empty()) seen_by[first_node + v] = v;
      for (std::int64_t e = a.starts[nodes[v]]; e < a.starts[nodes[v + 1]]; ++e) {
        const std::int32_t u = node_of_row[a.numbering.global(a.columns[e])];
        if (std::exchange(seen_by[u], v) != v) neighbours.push_back(u);
      }
      degrees.push_back(static_cast<std::int32_t>(neighbours.size() - before));
    }
  });
  const std::int64_t links = comm.reduced(std::ssize(neighbours), MPI_SUM);
  agree(comm, [&] { checked_links(links); });
  runtime.require_memory(metis_bytes(graph.size(), links), "the ordering of a factorization",
                         "use fewer ranks on a node, or CG");
  graph.neighbours = on_all_ranks(comm, std::move(neighbours));
  degrees = on_all_ranks(comm, std::move(degrees));
  agree(comm, [&] {
    for (const std::int32_t degree : degrees) graph.starts.push_back(graph.starts.back() + degree);
    if (!row_targets.empty() || !is_undirected(graph)) graph = symmetrized(graph, row_targets);
  });
  return graph;
}

}  // namespace foxgrid::detail
