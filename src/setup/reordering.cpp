#include "setup/reordering.hpp"

#include <algorithm>

#include "graph/cell_order.hpp"
#include "graph/orderings.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "mpi/whole_list.hpp"
#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

// How far some rows' entries lie from the diagonal. It is the same on any ranks.
class OffsetSample {
 public:
  // Collective.
  OffsetSample(const Communicator& comm, const RowPattern& a, int block) {
    const Range own = a.partition.of(comm.rank());
    const auto offsets_of = [&](std::int64_t row) {
      std::vector<std::int64_t> offsets;
      for (auto e = a.starts[row - own.first]; e < a.starts[row - own.first + 1]; ++e)
        offsets.push_back(a.numbering.global(a.columns[e]) / block - row / block);
      offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
      std::erase(offsets, 0);
      return offsets;
    };
    agree(comm, [&] {
      constexpr std::size_t longest = 512;
      for (int sample = 0; sample < samples; ++sample) {
        const auto row = static_cast<std::int64_t>(scramble(sample) % a.partition.total());
        if (!own.contains(row)) continue;
        const std::vector<std::int64_t> offsets = offsets_of(row);
        if (offsets.empty() || offsets.size() > longest) continue;
        offsets_.insert(offsets_.end(), offsets.begin(), offsets.end());
        const bool has_next = row % leaf_unit + block < leaf_unit && own.contains(row + block);
        ++counts_[has_next && offsets == offsets_of(row + block) ? 1 : 0];
      }
    });
    comm.reduce(std::span<std::int64_t>(counts_), MPI_SUM);
    offsets_ = on_all_ranks(comm, std::move(offsets_));
    std::sort(offsets_.begin(), offsets_.end());
    for (auto first = offsets_.begin(), last = first; first != offsets_.end(); first = last) {
      last = std::upper_bound(first, offsets_.end(), *first);
      if (8 * (last - first) < counts_[0] + counts_[1]) continue;
      stencil_.push_back(*first);
      in_stencil_ += last - first;
    }
  }

  // The offsets, in nodes, that many rows have.
  [[nodiscard]] const std::vector<std::int64_t>& stencil() const { return stencil_; }
  [[nodiscard]] double share_in_stencil() const { return share(in_stencil_); }
  [[nodiscard]] double share_beyond(std::int64_t nodes) const {
    return share(std::count_if(offsets_.begin(), offsets_.end(),
                               [&](std::int64_t offset) { return std::abs(offset) > nodes; }));
  }
  // As in a grid of any shape, on which the product is fastest. With a tenth of its points missing
  // a third of its rows still are, and in a mesh next to none.
  [[nodiscard]] bool is_repeated_by_next_node() const { return 16 * counts_[1] > counts_[0]; }

 private:
  static constexpr int samples = 256;

  [[nodiscard]] double share(std::int64_t count) const {
    return static_cast<double>(count) / std::max(1.0, static_cast<double>(offsets_.size()));
  }

  std::vector<std::int64_t> offsets_;
  std::array<std::int64_t, 2>
      counts_{};  // of the rows that differ from the next node's, and the rest
  std::vector<std::int64_t> stencil_;
  std::int64_t in_stencil_ = 0;
};

// Collective. From the order of the nodes whose first rows this rank has.
std::vector<std::int64_t> order_of_rows(const Communicator& comm, const RowPartition& rows,
                                        int block, std::vector<std::int64_t> of_nodes) {
  if (block == 1) return of_nodes;
  std::vector<std::int64_t> by_nodes;
  std::vector<std::int64_t> targets;
  agree(comm, [&] {
    by_nodes.reserve(of_nodes.size() * block);
    for (const std::int64_t node : of_nodes) {
      for (int unknown = 0; unknown < block; ++unknown) by_nodes.push_back(node * block + unknown);
    }
    targets.resize(rows.of(comm.rank()).size());
  });
  repartition<std::int64_t>(comm, rows_of(nodes_of(rows, block, comm.size()), block, comm.size()),
                            by_nodes, rows, targets);
  return targets;
}

}  // namespace

OrderChoice::OrderChoice(const Runtime& runtime, const RowPattern& a, const SolverOptions& options,
                         int block)
    : runtime_(runtime), a_(a), block_(block) {
  if (options.reordering == Reordering::none || options.method == Method::cholesky ||
      a.partition.total() == 0)
    return;
  const bool is_asked = is_scattered_ = needs_cells_ = options.reordering == Reordering::graph;
  // A factorization has its own order, and needs few products.
  if (a.partition.total() < least_rows_for_effort || (!is_asked && asks_for_factor(options)))
    return;

  const std::int64_t nodes = a.partition.total() / block;
  const OffsetSample sample(runtime.comm(), a, block);
  // A mesh in a local order has next to no entries so far out, and one at random three quarters.
  is_scattered_ = is_asked || sample.share_beyond(nodes / 8) > 0.2;
  const std::optional<GridShape> grid =
      sample.share_in_stencil() > 0.9 ? find_grid(nodes, sample.stencil()) : std::nullopt;
  if (grid) {
    strips_.emplace(*grid, block);
    if (!strips_->helps() && !is_asked) strips_.reset();
    needs_cells_ = false;
    return;
  }
  // In a wide band, as Cuthill and McKee's order leaves, a run of rows is a thin slab.
  const bool is_structured = sample.is_repeated_by_next_node() || sample.share_in_stencil() > 0.5;
  needs_cells_ = is_scattered_ || (!is_structured && sample.share_beyond(nodes / 256) > 0.2);
}

std::optional<NewOrder> OrderChoice::order() const {
  const Communicator& comm = runtime_.comm();
  std::optional<NewOrder> order;
  if (needs_cells_) {
    order = cell_order(runtime_, a_, block_);
  } else if (strips_) {
    agree(comm, [&] {
      const Range own = nodes_of(a_.partition, block_, comm.size()).of(comm.rank());
      resize_large(order.emplace().targets, own.size());
      runtime_.host_lists().share(own.size(), 8 * own.size(), [&](Range some) {
        strips_->number({own.first + some.first, own.first + some.last},
                        order->targets.data() + some.first);
      });
    });
  }
  if (order) order->targets = order_of_rows(comm, a_.partition, block_, std::move(order->targets));
  return order;
}

template <class T>
std::vector<std::int64_t> order_of_version_1(const Runtime& runtime, const RowMatrix<T>& a,
                                             const EvenNodes& nodes) {
  const auto& [block, axes] = nodes;
  const Communicator& comm = runtime.comm();
  const std::int64_t first_node = nodes_of(a.partition, block, comm.size()).of(comm.rank()).first;
  return order_of_rows(comm, a.partition, block,
                       axes.empty() ? level_order(runtime, node_graph(runtime, a, block))
                                    : morton_order(comm, first_node, axes));
}

template std::vector<std::int64_t> order_of_version_1(const Runtime&, const RowMatrix<float>&,
                                                      const EvenNodes&);
template std::vector<std::int64_t> order_of_version_1(const Runtime&, const RowMatrix<double>&,
                                                      const EvenNodes&);

}  // namespace foxgrid::detail
