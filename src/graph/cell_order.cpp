#include "graph/cell_order.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/bisection.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "mpi/ranking.hpp"
#include "mpi/whole_list.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

// The local node of each local column.
WithGhosts<std::int32_t> nodes_of_columns(const RowPattern& a, const LocalNumbering& nodes,
                                          int block) {
  WithGhosts<std::int32_t> node_of(a.numbering, 0);
  std::int64_t end = 0;  // of the latest node's columns
  std::int32_t node = 0;
  const auto place = [&](std::int32_t column) {
    const std::int64_t global = a.numbering.global(column);
    if (global >= end || global < end - block) {
      node = nodes.local(global / block);
      end = (global / block + 1) * block;
    }
    node_of[column] = node;
  };
  for (std::int32_t row = 0; row < a.local_rows(); ++row) place(row);
  for (std::int64_t g = 0; g < std::ssize(a.numbering.ghosts()); ++g)
    place(a.numbering.ghost_at(g));
  return node_of;
}

// The entries of a node's longest row, since a support may have emptied the others. Only rows that
// no partition can part from its first are looked at.
Range longest_row(const RowPattern& a, std::int64_t first, int block) {
  Range longest;
  for (auto row = first; row < std::min(first + block, round_up(first + 1, leaf_unit)); ++row) {
    const Range entries{a.starts[row], a.starts[row + 1]};
    if (entries.size() > longest.size()) longest = entries;
  }
  return longest;
}

RowPattern pattern_of_nodes(const Runtime& runtime, const RowPattern& a, int block) {
  const Communicator& comm = runtime.comm();
  const HostLists lists = runtime.host_lists();
  RowPattern nodes;
  nodes.partition = nodes.column_partition = nodes_of(a.partition, block, comm.size());
  const Range own = nodes.partition.of(comm.rank());
  const Range rows = a.partition.of(comm.rank());
  agree(comm, [&] {
    std::vector<std::int64_t> others = a.numbering.ghosts();
    for (std::int64_t& other : others) other /= block;
    if (!rows.empty()) others.push_back(rows.first / block);
    nodes.numbering = LocalNumbering(lists, own, others);
    const WithGhosts<std::int32_t> node_of = nodes_of_columns(a, nodes.numbering, block);
    nodes.starts.resize(own.size() + 1);
    std::vector<std::vector<std::int32_t>> lists_of_threads(lists.threads());
    lists.on_threads(4 * std::ssize(a.columns) / block, [&](int thread, int threads) {
      const Range some = even_share(own.size(), thread, threads);
      std::vector<std::int32_t> found;
      reserve_large(found, a.columns.size() / block / block * 9 / 8 / (thread == 0 ? 1 : threads));
      for (std::int64_t node = some.first; node < some.last; ++node) {
        const Range entries = longest_row(a, (own.first + node) * block - rows.first, block);
        const std::size_t before = found.size();
        found.resize(before + entries.size());
        std::int32_t* const to = found.data() + before;
        const std::int32_t* const table = &node_of[0];
        std::int64_t count = 0;
        std::int32_t last = INT32_MIN;
        for (const std::int32_t column :
             std::span(a.columns).subspan(entries.first, entries.size())) {
          const std::int32_t other = to[count] = table[column];
          count += std::exchange(last, other) != other ? 1 : 0;
        }
        found.resize(before + count);
        nodes.starts[node + 1] = count;
      }
      lists_of_threads[thread] = std::move(found);
    });
    std::partial_sum(nodes.starts.begin(), nodes.starts.end(), nodes.starts.begin());
    nodes.columns = std::exchange(lists_of_threads[0], {});
    for (const std::vector<std::int32_t>& found : lists_of_threads)
      nodes.columns.insert(nodes.columns.end(), found.begin(), found.end());
  });
  return nodes;
}

struct CellLink {
  std::int32_t from;
  std::int32_t to;
  std::int32_t weight;
};

// Adds up the weights of one cell's links to each other cell.
class LinkSums {
 public:
  explicit LinkSums(std::int32_t cells) : sums_(cells + 1), touched_(cells + 2) {}

  // A negative cell is none.
  void add(std::int32_t to, std::int32_t weight) {
    touched_[count_] = to;
    count_ += sums_[to + 1] == 0 ? 1 : 0;
    sums_[to + 1] += weight;
  }

  // Lists them by rising cell, and starts afresh.
  void move_to(std::vector<CellLink>& links, std::int32_t from) {
    std::sort(touched_.begin(), touched_.begin() + count_);
    for (const std::int32_t to : std::span(touched_).first(std::exchange(count_, 0))) {
      constexpr std::int64_t heaviest = 1 << 28;
      const auto weight = std::min(heaviest, std::exchange(sums_[to + 1], 0));
      if (to >= 0 && to != from) links.push_back({from, to, static_cast<std::int32_t>(weight)});
    }
  }

 private:
  std::vector<std::int64_t> sums_;
  std::vector<std::int32_t> touched_;
  std::int64_t count_ = 0;
};

// The numbers of some items, sorted by their cells.
struct Members {
  // Items with a negative cell are left out.
  template <class CellOf>
  Members(std::int64_t count, std::int32_t cells, const CellOf& cell_of)
      : starts(cells + 3), items(count) {
    for (std::int64_t i = 0; i < count; ++i) ++starts[cell_of(i) + 3];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::int32_t i = 0; i < count; ++i) items[starts[cell_of(i) + 2]++] = i;
  }

  [[nodiscard]] Range of(std::int64_t cell) const { return {starts[cell + 1], starts[cell + 2]}; }

  std::vector<std::int32_t> starts;
  std::vector<std::int32_t> items;
};

// Steps from `start` towards the median of some places, for as long as half of them lie beyond.
// Few differ, so that is quicker than a selection. It overwrites them.
std::int32_t median_from(std::int32_t start, std::span<std::int32_t> places) {
  std::int32_t below = 0;
  std::int32_t above = 0;
  for (const std::int32_t place : places) {
    below += place < start ? 1 : 0;
    above += place > start ? 1 : 0;
  }
  const std::int64_t half = std::max<std::int64_t>(2, (std::ssize(places) + 1) / 2);
  if (std::max(below, above) < half) return start;
  const std::int32_t way = above > below ? 1 : -1;
  for (std::int32_t& place : places) place = (place - start) * way;
  std::int32_t steps = 0;
  for (std::int32_t beyond = std::max(below, above); beyond >= half;) {
    std::int32_t next = INT32_MAX;
    for (const std::int32_t place : places)
      next = std::min(next, place > steps ? place : INT32_MAX);
    steps = next;
    for (const std::int32_t place : places) beyond -= place == steps ? 1 : 0;
  }
  return start + steps * way;
}

class CellOrder {
 public:
  CellOrder(const Runtime& runtime, const RowPattern& nodes, int block)
      : comm_(runtime.comm()),
        lists_(runtime.host_lists()),
        nodes_(nodes),
        block_(block),
        first_(nodes.partition.of(comm_.rank()).first),
        halo_(runtime, nodes.partition, nodes.numbering) {}

  std::optional<NewOrder> run() {
    plant_seeds();
    grow();
    const std::vector<CellLink> links = link_cells();
    if (!has_geometry(links)) return std::nullopt;
    Bisection bisection = order_cells(links);
    std::vector<std::int32_t>& places = bisection.places;
    share_from_first_rank(comm_, places);
    for (std::int32_t node = 0; node < nodes_.local_rows(); ++node)
      labels_[node] = labels_[node] == none ? none : places[labels_[node]];
    share_out_strays();
    smooth();
    return NewOrder{places_by_bucket(comm_, {&labels_[0], &labels_[nodes_.local_rows()]}, cells_),
                    parts_of(bisection)};
  }

 private:
  static constexpr std::int32_t none = -1;
  // Only a chain of nodes needs more, and each costs a few messages.
  static constexpr int most_rounds = 100;

  [[nodiscard]] std::span<const std::int32_t> around(std::int32_t node) const {
    const std::int32_t* columns = nodes_.columns.data();
    return {columns + nodes_.starts[node], columns + nodes_.starts[node + 1]};
  }

  // The cells are few enough for one rank to order them in passing, on a mesh of any size. A hub
  // joins none, or its cell would have members everywhere.
  void plant_seeds() {
    constexpr std::int64_t least_hub = 20;  // times the mean degree
    const std::int64_t n = nodes_.partition.total();
    const std::int64_t wanted = std::min<std::int64_t>(n / 8, 800 + 3 * std::llround(std::sqrt(n)));
    const std::uint64_t highest_seed = UINT64_MAX / n * wanted;
    const std::int64_t hub_degree =
        least_hub * ceil_div(comm_.reduced(nodes_.starts.back(), MPI_SUM), n);
    std::vector<std::int32_t> seeds;
    agree(comm_, [&] {
      labels_ = {nodes_.numbering, none};
      open_.reserve(nodes_.local_rows());
      found_.resize(nodes_.local_rows());
      for (std::int32_t node = 0; node < nodes_.local_rows(); ++node) {
        if (std::ssize(around(node)) > hub_degree) continue;
        (scramble(first_ + node) < highest_seed ? seeds : open_).push_back(node);
      }
    });
    const RowPartition cells = RowPartition::gather(comm_, std::ssize(seeds));
    cells_ = static_cast<std::int32_t>(std::max<std::int64_t>(1, cells.total()));
    auto cell = static_cast<std::int32_t>(cells.of(comm_.rank()).first);
    for (const std::int32_t node : seeds) labels_[node] = cell++;
  }

  // Gives all open nodes rule(node) at once. Returns whether that changed any label on any rank.
  template <class Rule>
  bool relabel(const Rule& rule) {
    labels_.fill(comm_, halo_);
    agree(comm_, [&] {
      lists_.share(std::ssize(open_), 64 * std::ssize(open_), [&](Range some) {
        Rule own = rule;  // with its scratch
        for (std::int64_t i = some.first; i < some.last; ++i) found_[i] = own(open_[i]);
      });
    });
    bool has_changed = false;
    for (std::size_t i = 0; i < open_.size(); ++i)
      has_changed |= std::exchange(labels_[open_[i]], found_[i]) != found_[i];
    return comm_.any(has_changed);
  }

  bool take_highest_around() {
    return relabel([this, labels = &labels_[0]](std::int32_t node) {
      std::int32_t highest = labels[node];
      for (const std::int32_t other : around(node)) highest = std::max(highest, labels[other]);
      return highest;
    });
  }

  void grow() {
    for (int round = 0; round < most_rounds && take_highest_around(); ++round) {
      std::size_t kept = 0;
      for (const std::int32_t node : open_) {
        open_[kept] = node;
        kept += labels_[node] == none ? 1 : 0;
      }
      open_.resize(kept);
    }
    labels_.fill(comm_, halo_);
  }

  // Those of a share of the cells, each once in either direction, in order.
  [[nodiscard]] std::vector<CellLink> link_cells() const {
    std::vector<CellLink> links;
    agree(comm_, [&] {
      for (const std::vector<CellLink>& of_thread : links_of_own_nodes()) {
        for (const CellLink& link : of_thread)
          links.insert(links.end(), {link, {link.to, link.from, link.weight}});
      }
    });
    const std::int64_t share = ceil_div(cells_, comm_.size());
    links = deliver(comm_, links, [&](const CellLink& link) {
              return static_cast<int>(link.from / share);
            }).items;
    std::vector<CellLink> merged;
    agree(comm_, [&] {
      const Members members(std::ssize(links), cells_,
                            [&](std::int64_t i) { return links[i].from; });
      LinkSums sums(cells_);
      for (std::int32_t cell = 0; cell < cells_; ++cell) {
        for (auto i = members.of(cell).first; i < members.of(cell).last; ++i)
          sums.add(links[members.items[i]].to, links[members.items[i]].weight);
        sums.move_to(merged, cell);
      }
    });
    return merged;
  }

  // From the entries above the diagonal.
  [[nodiscard]] std::vector<std::vector<CellLink>> links_of_own_nodes() const {
    const std::int32_t* labels = &labels_[0];
    const Members members(nodes_.local_rows(), cells_,
                          [&](std::int64_t node) { return labels[node]; });
    std::vector<std::vector<CellLink>> links(lists_.threads());
    lists_.on_threads(4 * std::ssize(nodes_.columns), [&](int thread, int threads) {
      const Range cells = even_share(cells_, thread, threads);
      LinkSums sums(cells_);
      for (auto cell = static_cast<std::int32_t>(cells.first); cell < cells.last; ++cell) {
        for (std::int64_t i = members.of(cell).first; i < members.of(cell).last; ++i) {
          if (i + 16 < nodes_.local_rows()) {
            __builtin_prefetch(&nodes_.starts[members.items[i + 16] + 1]);
            __builtin_prefetch(nodes_.columns.data() + nodes_.starts[members.items[i + 8] + 1] - 1);
          }
          const std::int32_t node = members.items[i];
          const std::span<const std::int32_t> others = around(node);
          for (auto other = others.rbegin(); other != others.rend() && *other > node; ++other)
            sums.add(labels[*other], 1);
        }
        sums.move_to(links[thread], cell);
      }
    });
    return links;
  }

  // A mesh's cell touches some 15 others, along faces of many links. In a network it touches many
  // more, most of them by one link.
  [[nodiscard]] bool has_geometry(const std::vector<CellLink>& links) const {
    constexpr std::int64_t most_neighbours = 32;
    std::array<std::int64_t, 2> counts{std::ssize(links), 0};
    for (const CellLink& link : links) counts[1] += link.weight == 1 ? 1 : 0;
    comm_.reduce(std::span<std::int64_t>(counts), MPI_SUM);
    return counts[0] <= most_neighbours * cells_ || 2 * counts[1] <= counts[0];
  }

  // On rank 0. The cells weigh what balance_leaves() gives their rows, and their lengths are
  // leaves.
  [[nodiscard]] Bisection order_cells(const std::vector<CellLink>& own_links) const {
    std::vector<std::int64_t> weights;
    std::vector<std::int64_t> sizes;
    agree(comm_, [&] {
      weights.resize(cells_ + 1);  // the last is of the strays
      sizes.resize(cells_ + 1);
    });
    for (std::int32_t node = 0; node < nodes_.local_rows(); ++node) {
      const std::int32_t cell = labels_[node] == none ? cells_ : labels_[node];
      weights[cell] += block_ * std::ssize(around(node)) + row_weight;
      ++sizes[cell];
    }
    comm_.reduce(std::span(weights), MPI_SUM);
    comm_.reduce(std::span(sizes), MPI_SUM);
    const std::vector<CellLink> links = on_first_rank(comm_, own_links);
    Bisection bisection;
    agree(comm_, [&] {
      if (comm_.rank() != 0) return;
      WeightedGraph graph{std::vector<std::int64_t>(cells_ + 1)};
      for (const CellLink& link : links) {
        ++graph.starts[link.from + 1];
        graph.links.push_back({link.to, link.weight});
      }
      std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
      // The strays will be spread over all cells.
      const double leaves_per_node =
          block_ / static_cast<double>(leaf_length_for(nodes_.partition.total() * block_));
      std::vector<double> leaves(cells_, static_cast<double>(sizes.back()) / cells_);
      for (std::int32_t cell = 0; cell < cells_; ++cell) {
        graph.weights.push_back(weights[cell] + weights.back() / cells_);
        leaves[cell] = (leaves[cell] + static_cast<double>(sizes[cell])) * leaves_per_node;
      }
      bisection = bisect(graph, leaves);
    });
    return bisection;
  }

  // Its pieces, if rank 0 has as many as there are ranks.
  [[nodiscard]] std::optional<RowPartition> parts_of(const Bisection& bisection) const {
    const std::int64_t rows = nodes_.partition.total() * block_;
    std::vector<std::int64_t> starts{0};
    for (const std::vector<double>& ends : bisection.ends) {
      if (std::ssize(ends) != comm_.size()) continue;
      for (const double leaves : ends)
        starts.push_back(
            std::min<std::int64_t>(rows, std::llround(leaves) * leaf_length_for(rows)));
      starts.back() = rows;
    }
    share_from_first_rank(comm_, starts);
    if (starts.size() == 1) return std::nullopt;
    return RowPartition(std::move(starts));
  }

  // Each component that had no seed agrees on a hash, which picks its cell. A hub may go anywhere,
  // since the smoothing will move it.
  void share_out_strays() {
    const auto hash_of = [](std::int64_t number) {
      return static_cast<std::int32_t>(scramble(number) >> 33U);
    };
    for (const std::int32_t node : open_) labels_[node] = hash_of(first_ + node);
    for (int round = 0; round < most_rounds && take_highest_around();) ++round;
    for (const std::int32_t node : open_) labels_[node] = hash_of(labels_[node]) % cells_;
    for (std::int32_t node = 0; node < nodes_.local_rows(); ++node) {
      if (labels_[node] == none) labels_[node] = hash_of(first_ + node) % cells_;
    }
  }

  // A node takes the median of the places around it. Wherever the order is then cut, it lies on the
  // side that most of its neighbours do.
  void smooth() {
    constexpr int rounds = 2;
    agree(comm_, [&] { open_.resize(nodes_.local_rows()); });
    std::iota(open_.begin(), open_.end(), 0);
    const auto median = [this, labels = &labels_[0],
                         seen = std::array<std::int32_t, 256>()](std::int32_t node) mutable {
      const std::span<const std::int32_t> others = around(node);
      const std::size_t count = std::min(others.size(), seen.size());
      for (std::size_t i = 0; i < count; ++i) seen[i] = labels[others[i]];
      return median_from(labels[node], std::span(seen).first(count));
    };
    for (int round = 0; round < rounds; ++round) relabel(median);
  }

  const Communicator& comm_;
  HostLists lists_;
  const RowPattern& nodes_;
  int block_;
  std::int64_t first_;
  HaloPlan halo_;
  std::int32_t cells_ = 0;
  WithGhosts<std::int32_t> labels_;  // a node's cell, and later that cell's place
  std::vector<std::int32_t> open_;   // the nodes whose labels may change
  std::vector<std::int32_t> found_;  // and their next ones
};

}  // namespace

std::optional<NewOrder> cell_order(const Runtime& runtime, const RowPattern& a, int block) {
  if (block == 1) return CellOrder(runtime, a, block).run();
  return CellOrder(runtime, pattern_of_nodes(runtime, a, block), block).run();
}

}  // namespace foxgrid::detail
