// The roots of the aggregates are a maximal set of nodes that are more than two strong links apart.
// Priorities are hashes of global numbers, so the set does not depend on the ranks.
#include "amg/aggregation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/host_lists.hpp"
#include "mpi/ghosts.hpp"

namespace foxgrid::detail {
namespace {

class Aggregator {
 public:
  Aggregator(const Runtime& runtime, const BlockMatrix& a)
      : runtime_(runtime), comm_(runtime.comm()), a_(a), halo_(runtime, a.cols, a.numbering) {}

  Aggregates run(const std::vector<double>& inverse_diagonal) {
    weigh_links(inverse_diagonal);
    keep_strong_links();
    number_roots(choose_roots());
    join_strongest_neighbour();
    join_strongest_neighbour();
    agree(comm_, [&] { result_.of_node.assign(&aggregate_[0], &aggregate_[a_.local_rows()]); });
    return std::move(result_);
  }

 private:
  static constexpr std::uint64_t root = ~std::uint64_t{0};
  static constexpr std::uint64_t covered = 0;

  // A link's weight is the square of its block's norm, once the diagonal is scaled to 1.
  void weigh_links(const std::vector<double>& inverse_diagonal) {
    const int size = a_.height;
    WithGhosts<double> inverse;
    agree(comm_, [&] {
      inverse = {a_.numbering, 0, size};
      std::copy(inverse_diagonal.begin(), inverse_diagonal.end(), &inverse[0]);
      resize_large(weights_, a_.columns.size());
      heaviest_ = {a_.numbering, 0};
    });
    inverse.fill(comm_, halo_);
    for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
      for (std::int64_t e = a_.starts[node]; e < a_.starts[node + 1]; ++e) {
        if (a_.columns[e] == node) continue;
        const double* value = a_.block(e);
        const double* of_row = &inverse[node];
        const double* of_col = &inverse[a_.columns[e]];
        double weight = 0;
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < size; ++j, ++value)
            weight += (*value * of_row[i]) * (*value * of_col[j]);
        }
        weights_[e] = static_cast<float>(weight);
        heaviest_[node] = std::max(heaviest_[node], weights_[e]);
      }
    }
    heaviest_.fill(comm_, halo_);
  }

  // A link is strong if it compares with the heaviest at both of its ends.
  void keep_strong_links() {
    constexpr double share = 0.25;
    constexpr double negligible = 1e-5;  // such as the links of a penalty row
    constexpr double least = share * share * share * share;
    agree(comm_, [&] {
      resize_large(result_.strong, a_.columns.size());
      reserve_large(starts_, a_.starts.size());
      reserve_large(neighbours_, a_.columns.size());
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        for (std::int64_t e = a_.starts[node]; e < a_.starts[node + 1]; ++e) {
          const double weight = weights_[e];
          if (weight < negligible ||
              weight * weight < least * heaviest_[node] * heaviest_[a_.columns[e]])
            continue;
          result_.strong[e] = 1;
          weights_[neighbours_.size()] = weights_[e];
          neighbours_.push_back(a_.columns[e]);
        }
        starts_.push_back(std::ssize(neighbours_));
      }
    });
  }

  [[nodiscard]] std::uint64_t highest_around(const WithGhosts<std::uint64_t>& values,
                                             std::int32_t node) const {
    std::uint64_t highest = values[node];
    const std::uint64_t* all = &values[0];
    for (auto e = starts_[node]; e < starts_[node + 1]; ++e)
      highest = std::max(highest, all[neighbours_[e]]);
    return highest;
  }

  // In each round, an open node becomes a root if its priority is the highest within two links, and
  // is covered if a root is that near. Nodes that can no longer change leave the lists.
  WithGhosts<std::uint64_t> choose_roots() {
    WithGhosts<std::uint64_t> state;
    WithGhosts<std::uint64_t> nearby;
    std::vector<std::int32_t> open;
    std::vector<std::int32_t> watching;
    agree(comm_, [&] {
      state = nearby = {a_.numbering, covered};
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        if (starts_[node] == starts_[node + 1]) continue;
        state[node] = std::clamp(scramble(a_.numbering.global(node)), covered + 1, root - 1);
        open.push_back(node);
      }
      watching = open;
    });
    const auto is_settled = [](std::uint64_t value) { return value == root || value == covered; };
    while (comm_.any(!open.empty())) {
      state.fill(comm_, halo_);
      std::erase_if(watching, [&](std::int32_t node) {
        return is_settled(nearby[node] = highest_around(state, node));
      });
      nearby.fill(comm_, halo_);
      std::erase_if(open, [&](std::int32_t node) {
        const std::uint64_t highest = highest_around(nearby, node);
        if (highest == root || highest == state[node])
          state[node] = highest == root ? covered : root;
        return is_settled(state[node]);
      });
    }
    return state;
  }

  void number_roots(const WithGhosts<std::uint64_t>& state) {
    std::vector<std::int64_t> up_to;
    agree(comm_, [&] {
      resize_large(up_to, a_.local_rows());
      for (std::int32_t node = 0; node < a_.local_rows(); ++node)
        up_to[node] = state[node] == root ? 1 : 0;
      runtime_.host_lists().running_sum(up_to);
      aggregate_ = {a_.numbering, Aggregates::none};
    });
    result_.roots = Split::gather(comm_, up_to.empty() ? 0 : up_to.back());
    const std::int64_t first = result_.roots.of(comm_.rank()).first;
    for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
      if (state[node] == root) aggregate_[node] = first + up_to[node] - 1;
    }
  }

  // Each free node joins the aggregate that it has the heaviest links to.
  void join_strongest_neighbour() {
    aggregate_.fill(comm_, halo_);
    agree(comm_, [&] {
      const WithGhosts<std::int64_t> before = aggregate_;
      std::vector<std::pair<std::int64_t, float>> offers;
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        if (before[node] != Aggregates::none) continue;
        offers.clear();
        float best = 0;
        for (std::int64_t e = starts_[node]; e < starts_[node + 1]; ++e) {
          const std::int64_t other = before[neighbours_[e]];
          if (other == Aggregates::none) continue;
          auto offer =
              std::find_if(offers.begin(), offers.end(), [&](auto& o) { return o.first == other; });
          if (offer == offers.end()) offer = offers.emplace(offer, other, 0);
          offer->second += weights_[e];
          if (offer->second <= best) continue;
          best = offer->second;
          aggregate_[node] = other;
        }
      }
    });
  }

  const Runtime& runtime_;
  const Communicator& comm_;
  const BlockMatrix& a_;
  HaloPlan halo_;
  std::vector<float> weights_;  // of the blocks, and then of the strong links
  WithGhosts<float> heaviest_;
  std::vector<std::int64_t> starts_{0};  // the graph of the strong links
  std::vector<std::int32_t> neighbours_;
  WithGhosts<std::int64_t> aggregate_;
  Aggregates result_;
};

}  // namespace

Aggregates aggregate(const Runtime& runtime, const BlockMatrix& a,
                     const std::vector<double>& inverse_diagonal) {
  return Aggregator(runtime, a).run(inverse_diagonal);
}

}  // namespace foxgrid::detail
