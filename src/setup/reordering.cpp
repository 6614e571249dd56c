#include "setup/reordering.hpp"

#include <cmath>

#include "graph/orderings.hpp"
#include "setup/options.hpp"

namespace foxgrid::detail {

template <class T>
std::optional<std::vector<std::int64_t>> choose_order(const Runtime& runtime, const RowMatrix<T>& a,
                                                      const SolverOptions& options,
                                                      const Nodes& nodes, bool exactly_symmetric) {
  const Communicator& comm = runtime.comm();
  const std::int64_t n = a.partition.total();
  constexpr double scattered = 0.2;
  const bool is_asked = options.reordering == Reordering::graph;
  if (options.reordering == Reordering::none || options.method == Method::cholesky)
    return std::nullopt;
  // A factorization has its own order, and needs few products.
  if (!is_asked && (asks_for_factor(options) || n < least_rows_for_effort ||
                    share_of_far_entries(comm, a) < scattered))
    return std::nullopt;

  // Each level costs a few collectives, which a long chain of nodes would not repay.
  const auto most_levels =
      is_asked ? n : static_cast<std::int64_t>(20 * std::sqrt(static_cast<double>(n)));
  const RowPartition node_partition = nodes_of(a.partition, nodes.block, comm.size());
  const std::optional<std::vector<std::int64_t>> order =
      nodes.axes.empty()
          ? level_order(runtime, node_graph(runtime, a, nodes.block, exactly_symmetric),
                        most_levels)
          : morton_order(comm, node_partition.of(comm.rank()).first, nodes.axes);
  if (!order) return std::nullopt;
  std::vector<std::int64_t> by_nodes;
  std::vector<std::int64_t> targets;
  agree(comm, [&] {
    for (const std::int64_t node : *order) {
      for (int unknown = 0; unknown < nodes.block; ++unknown)
        by_nodes.push_back(node * nodes.block + unknown);
    }
    targets.resize(a.local_rows());
  });
  repartition<std::int64_t>(comm, rows_of(node_partition, nodes.block, comm.size()), by_nodes,
                            a.partition, targets);
  return targets;
}

template std::optional<std::vector<std::int64_t>> choose_order(const Runtime&,
                                                               const RowMatrix<float>&,
                                                               const SolverOptions&, const Nodes&,
                                                               bool);
template std::optional<std::vector<std::int64_t>> choose_order(const Runtime&,
                                                               const RowMatrix<double>&,
                                                               const SolverOptions&, const Nodes&,
                                                               bool);

}  // namespace foxgrid::detail
