#include "graph/colouring.hpp"

#include <algorithm>
#include <numeric>

#include "mpi/ghosts.hpp"

namespace foxgrid::detail {
namespace {

class Colouring {
 public:
  // The graph must be symmetric.
  Colouring(const Communicator& comm, const BlockMatrix& graph, const HaloPlan& halo)
      : comm_(comm), graph_(graph), halo_(halo) {}

  std::vector<std::int32_t> run() {
    if (!red_and_black()) greedy();
    return {&colours_[0], &colours_[graph_.local_rows()]};
  }

 private:
  static constexpr std::int32_t uncoloured = -1;

  [[nodiscard]] std::span<const std::int32_t> neighbours(std::int32_t node) const {
    return std::span(graph_.columns)
        .subspan(graph_.starts[node], graph_.starts[node + 1] - graph_.starts[node]);
  }

  // Each node takes the opposite of its lowest neighbour, if that is below it. A rank follows these
  // chains to their ends by itself, so only the nodes on its boundary wait for lower ranks.
  bool red_and_black() {
    struct Chain {
      std::int32_t end;  // a ghost, or a node with no lower neighbour
      std::int32_t parity;
    };
    std::vector<Chain> chains;
    agree(comm_, [&] {
      colours_ = {graph_.numbering, uncoloured};
      chains.resize(graph_.local_rows());
    });
    bool is_proper = true;
    for (std::int32_t node = 0; node < graph_.local_rows() && is_proper; ++node) {
      const std::int32_t lowest =
          neighbours(node).empty() ? node : std::min(node, neighbours(node)[0]);
      const bool goes_on = lowest >= 0 && lowest < node;
      const Chain chain = chains[node] = goes_on
                                             ? Chain{chains[lowest].end, 1 - chains[lowest].parity}
                                             : Chain{lowest, lowest < node ? 1 : 0};
      for (const std::int32_t other : neighbours(node)) {
        if (other >= 0 && other < node && chains[other].end == chain.end &&
            chains[other].parity == chain.parity)
          is_proper = false;
      }
    }
    if (comm_.any(!is_proper)) return false;

    const auto settle = [&](std::int32_t node) {
      const std::int32_t at_end = chains[node].end >= 0 ? 0 : colours_[chains[node].end];
      if (at_end != uncoloured) colours_[node] = at_end ^ chains[node].parity;
      return at_end != uncoloured;
    };
    for (bool waits = true; waits; colours_.fill(comm_, halo_))
      waits = comm_.any(std::count_if(halo_.send_rows.begin(), halo_.send_rows.end(), settle) <
                        std::ssize(halo_.send_rows));
    for (std::int32_t node = 0; node < graph_.local_rows(); ++node) settle(node);
    for (std::int32_t node = 0; node < graph_.local_rows(); ++node) {
      for (const std::int32_t other : neighbours(node))
        is_proper = is_proper && (other == node || colours_[other] != colours_[node]);
    }
    return !comm_.any(!is_proper);
  }

  // Jones and Plassmann's method: a node takes the lowest colour that no neighbour with an earlier
  // turn has. Runs of nodes take their turns together, which needs fewer colours and keeps to the
  // cache. The runs are in a hashed order, so all ranks work at once, for a few rounds.
  void greedy() {
    constexpr std::uint64_t run_length = 8192;
    const auto turn_of = [](std::uint64_t node) {
      return scramble(node / run_length) * run_length + node % run_length;
    };
    WithGhosts<std::uint64_t> turns;
    std::vector<std::int32_t> waiting;
    agree(comm_, [&] {
      colours_ = {graph_.numbering, uncoloured};
      turns = {graph_.numbering, 0};
      for (const std::int64_t ghost : graph_.numbering.ghosts())
        turns[graph_.numbering.local(ghost)] = turn_of(ghost);
      std::vector<std::int32_t> heads;
      for (std::int32_t node = 0; node < graph_.local_rows(); ++node) {
        turns[node] = turn_of(graph_.numbering.global(node));
        if (node == 0 || turns[node] % run_length == 0) heads.push_back(node);
      }
      std::sort(heads.begin(), heads.end(), [&](auto a, auto b) { return turns[a] < turns[b]; });
      waiting.reserve(graph_.local_rows());
      for (std::int32_t node : heads) {
        do waiting.push_back(node++);
        while (node < graph_.local_rows() && turns[node] % run_length != 0);
      }
    });
    // For no colour, and then for each: the last try that met it.
    std::vector<std::int64_t> met_by(2);
    std::int64_t tries = 0;
    const auto try_to_colour = [&](std::int32_t node) {
      ++tries;
      bool waits = false;
      for (const std::int32_t other : neighbours(node)) {
        const std::int32_t colour = colours_[other];
        if (colour + 2 >= std::ssize(met_by)) met_by.resize(colour + 3);
        met_by[colour + 1] = tries;
        waits |=
            static_cast<int>(colour == uncoloured) + static_cast<int>(turns[other] < turns[node]) ==
            2;
      }
      if (waits) return false;
      const auto lowest =
          std::find_if(met_by.begin() + 1, met_by.end(), [&](auto by) { return by != tries; });
      colours_[node] = static_cast<std::int32_t>(lowest - met_by.begin() - 1);
      return true;
    };
    for (; comm_.any(!waiting.empty()); colours_.fill(comm_, halo_))
      std::erase_if(waiting, try_to_colour);
  }

  const Communicator& comm_;
  const BlockMatrix& graph_;
  const HaloPlan& halo_;
  WithGhosts<std::int32_t> colours_;
};

}  // namespace

std::vector<std::int32_t> colour_nodes(const Runtime& runtime, const BlockMatrix& a,
                                       const HaloPlan& halo) {
  if (has_symmetric_pattern(runtime.comm(), a)) return Colouring(runtime.comm(), a, halo).run();
  const BlockMatrix graph =
      mirrored(runtime, {a.rows, a.cols, 0, 0, a.numbering, a.starts, a.columns}).transpose;
  return Colouring(runtime.comm(), graph, {runtime, graph.cols, graph.numbering}).run();
}

}  // namespace foxgrid::detail
