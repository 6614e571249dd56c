#include "graph/orderings.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "mpi/ghosts.hpp"
#include "mpi/ranking.hpp"

namespace foxgrid::detail {
namespace {

// A search by breadth. A node's place in its level follows from that of its first parent, with ties
// by its number. When a search ends, a new wave starts from nodes that it did not reach.
class LevelSearch {
 public:
  LevelSearch(const Runtime& runtime, const BlockMatrix& graph)
      : comm_(runtime.comm()), graph_(graph), first_(graph.rows.of(comm_.rank()).first) {
    agree(comm_, [&] {
      marks_.resize(graph.local_rows());
      is_called_ = {graph.numbering, 0};
      unreached_.resize(graph.local_rows());
      std::iota(unreached_.begin(), unreached_.end(), 0);
    });
  }

  std::vector<std::int64_t> run() {
    for (int wave = 0; placed_ < graph_.rows.total(); ++wave) {
      for (std::vector<std::int32_t> level = seeds(wave); place(level);) level = children(level);
    }
    if (seeds_ <= 1) {
      std::vector<std::int64_t> places;
      agree(comm_, [&] {
        for (const Mark& mark : marks_) places.push_back(static_cast<std::int64_t>(mark.place));
      });
      return places;
    }
    // The seeds of one wave take turns, so bring what each has reached together.
    std::vector<SortKey> keys;
    agree(comm_, [&] {
      for (const Mark& mark : marks_) keys.push_back({mark.seed, mark.place});
    });
    return places_in_order(comm_, keys);
  }

 private:
  static constexpr std::uint64_t unset = std::numeric_limits<std::uint64_t>::max();

  struct Mark {
    std::uint64_t place = unset;
    std::uint64_t parent = unset;  // its place
    std::uint64_t seed = unset;    // its place
  };

  struct Call {
    std::int64_t node;
    std::uint64_t parent;
    std::uint64_t seed;
  };

  // The first node of least degree, which in a mesh is a corner. So that many components need few
  // waves, later ones also take ever more nodes at random.
  std::vector<std::int32_t> seeds(int wave) {
    constexpr int single_waves = 4;
    std::erase_if(unreached_, [&](std::int32_t node) { return marks_[node].place != unset; });
    SortKey least{unset, unset};
    const auto key_of = [&](std::int32_t node) {
      return SortKey{static_cast<std::uint64_t>(graph_.starts[node + 1] - graph_.starts[node]),
                     static_cast<std::uint64_t>(first_ + node)};
    };
    // A node with no neighbours, such as a support, would use up a wave.
    const auto is_alone = [&](std::int32_t node) {
      return graph_.starts[node + 1] - graph_.starts[node] <= 1;
    };
    for (const std::int32_t node : unreached_) {
      if (!is_alone(node)) least = std::min(least, key_of(node));
    }
    for (const SortKey& other : comm_.allgather(least)) least = std::min(least, other);
    const std::uint64_t wanted =
        wave < single_waves ? 0 : std::uint64_t{1} << (wave - single_waves);
    const std::uint64_t left = graph_.rows.total() - placed_;
    std::vector<std::int32_t> chosen;
    for (const std::int32_t node : unreached_) {
      if (is_alone(node) || key_of(node) == least || hash_pair(wave, first_ + node) % left < wanted)
        chosen.push_back(node);
    }
    seeds_ += comm_.reduced<std::int64_t>(std::ssize(chosen), MPI_SUM);
    for (const std::int32_t node : chosen) is_called_[node] = 1;
    return chosen;
  }

  // Sorts the level too. Returns false if it is empty on all ranks.
  bool place(std::vector<std::int32_t>& level) {
    const std::int64_t count = comm_.reduced<std::int64_t>(std::ssize(level), MPI_SUM);
    if (count == 0) return false;
    std::vector<SortKey> keys(level.size());
    for (std::size_t i = 0; i < level.size(); ++i)
      keys[i] = {marks_[level[i]].parent, static_cast<std::uint64_t>(first_ + level[i])};
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 0; i < level.size(); ++i)
      level[i] = static_cast<std::int32_t>(keys[i].minor - first_);
    const std::vector<std::int64_t> places = places_of_sorted(comm_, keys);
    for (std::size_t i = 0; i < level.size(); ++i) {
      Mark& mark = marks_[level[i]];
      mark.place = placed_ + places[i];
      if (mark.seed == unset) mark.seed = mark.place;
    }
    placed_ += count;
    return true;
  }

  // The level is in order, so a rank's first call of a node is the only one that can count.
  std::vector<std::int32_t> children(const std::vector<std::int32_t>& level) {
    std::vector<Call> calls;
    agree(comm_, [&] {
      for (std::size_t i = 0; i < level.size(); ++i) {
        if (i + 8 < level.size()) __builtin_prefetch(&graph_.starts[level[i + 8]]);
        if (i + 4 < level.size())
          __builtin_prefetch(graph_.columns.data() + graph_.starts[level[i + 4]]);
        const std::int32_t node = level[i];
        for (std::int64_t e = graph_.starts[node], last = graph_.starts[node + 1]; e < last; ++e) {
          const std::int32_t other = graph_.columns[e];
          if (std::exchange(is_called_[other], 1) == 0)
            calls.push_back(
                {graph_.numbering.global(other), marks_[node].place, marks_[node].seed});
        }
      }
    });
    std::vector<std::int32_t> next;
    for (const Call& call :
         deliver(comm_, calls, [&](const Call& to) { return graph_.rows.owner(to.node); }).items) {
      Mark& mark = marks_[call.node - first_];
      if (mark.place != unset || call.parent >= mark.parent) continue;
      if (mark.parent == unset) next.push_back(static_cast<std::int32_t>(call.node - first_));
      mark = {unset, call.parent, call.seed};
      is_called_[call.node - first_] = 1;
    }
    return next;
  }

  const Communicator& comm_;
  const BlockMatrix& graph_;
  std::int64_t first_;
  std::int64_t placed_ = 0;  // on all ranks
  std::int64_t seeds_ = 0;   // too
  std::vector<Mark> marks_;
  WithGhosts<std::uint8_t> is_called_;
  std::vector<std::int32_t> unreached_;
};

}  // namespace

std::vector<std::int64_t> morton_order(const Communicator& comm, std::int64_t first_node,
                                       const std::vector<std::vector<double>>& axes) {
  constexpr int bits = 21;
  std::vector<double> lowest;
  double extent = std::numeric_limits<double>::min();
  for (const std::vector<double>& axis : axes) {
    const Extremes ends = extremes(comm, axis);
    lowest.push_back(ends.lowest / 2);
    extent = std::max(extent, ends.highest / 2 - ends.lowest / 2);
  }
  std::vector<SortKey> keys;
  agree(comm, [&] { keys.resize(axes[0].size()); });
  for (std::size_t node = 0; node < keys.size(); ++node) {
    keys[node].minor = first_node + node;
    for (std::size_t d = 0; d < axes.size(); ++d) {
      const auto cell =
          static_cast<std::uint64_t>((axes[d][node] / 2 - lowest[d]) / extent * ((1 << bits) - 1));
      for (int bit = 0; bit < bits; ++bit)
        keys[node].major |= (cell >> bit & 1U) << (bit * axes.size() + d);
    }
  }
  return places_in_order(comm, keys);
}

std::vector<std::int64_t> level_order(const Runtime& runtime, const BlockMatrix& graph) {
  return LevelSearch(runtime, graph).run();
}

}  // namespace foxgrid::detail
