// The roots of the aggregates are a maximal set of nodes that are more than two strong links apart.
// Priorities are hashes of global numbers, so the set does not depend on the ranks.
#include "precond/amg/aggregation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"

namespace foxgrid::detail {
namespace {

class Aggregator {
 public:
  Aggregator(const Runtime& runtime, const BlockMatrix& a, ScalarStrength strength)
      : runtime_(runtime),
        comm_(runtime.comm()),
        a_(a),
        strength_(strength),
        halo_(runtime, a.cols, a.numbering) {}

  Aggregates run(const std::vector<double>& inverse_diagonal, const BlockMatrix& transpose) {
    a_.height == 1 ? weigh_links<1>(inverse_diagonal, transpose)
                   : weigh_links<0>(inverse_diagonal, transpose);
    keep_strong_links();
    number_roots(choose_roots());
    join_strongest_neighbour();
    join_strongest_neighbour();
    agree(comm_, [&] {
      reserve_large(result_.of_node, a_.local_rows());
      result_.of_node.assign(&aggregate_[0], &aggregate_[a_.local_rows()]);
    });
    return std::move(result_);
  }

 private:
  static constexpr std::uint64_t root = ~std::uint64_t{0};
  static constexpr std::uint64_t covered = 0;

  // Weights among a node's links.
  struct Scale {
    float heaviest = 0;
    float cancelled = 0;  // and all that are lighter
  };

  // A link's weight is the square of its block's norm, once the diagonal is scaled to 1. An entry
  // counts as the mean of its own size and its mirror's.
  template <int Size>
  void weigh_links(const std::vector<double>& inverse_diagonal, const BlockMatrix& transpose) {
    const int size = Size > 0 ? Size : a_.height;
    WithGhosts<double> inverse;
    agree(comm_, [&] {
      inverse = {a_.numbering, 0, size};
      std::transform(inverse_diagonal.begin(), inverse_diagonal.end(), &inverse[0],
                     [](double d) { return std::abs(d); });
      resize_large(weights_, a_.columns.size());
      scales_ = {a_.numbering, {}};
    });
    inverse.fill(comm_, halo_);
    for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
      float heaviest = 0;
      float positive = 0;
      for (std::int64_t e = a_.starts[node]; e < a_.starts[node + 1]; ++e) {
        const double* value = a_.block(e);
        const double* mirror = transpose.block(e);
        const double* of_row = &inverse[node];
        const double* of_col = &inverse[a_.columns[e]];
        double weight = 0;
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < size; ++j, ++value, ++mirror) {
            const double mean = (std::abs(*value) + std::abs(*mirror)) / 2;
            weight += (mean * of_row[i]) * (mean * of_col[j]);
          }
        }
        weights_[e] = a_.columns[e] == node ? 0 : static_cast<float>(weight);
        heaviest = std::max(heaviest, weights_[e]);
        if (Size == 1)
          positive = std::max(positive, weights_[e] * static_cast<float>(a_.values[e] > 0));
      }
      const bool cancels = strength_.cancels && 100 * positive >= heaviest && positive < heaviest;
      scales_[node] = {heaviest, cancels ? std::clamp(heaviest / 4, positive, 2 * positive) : 0};
    }
    scales_.fill(comm_, halo_);
  }

  // A link is strong if it compares with the heaviest at both of its ends, and is not cancelled at
  // both.
  void keep_strong_links() {
    const double share = a_.height == 1 ? strength_.least_share : 1.0 / 4;
    constexpr double negligible = 1e-5;  // such as the links of a penalty row
    const double least = share * share * share * share;
    agree(comm_, [&] {
      resize_large(result_.strong, a_.columns.size());
      resize_large(starts_, a_.starts.size());
      resize_large(neighbours_, a_.columns.size());
      const Scale* scales = &scales_[0];
      const std::int32_t* columns = a_.columns.data();
      float* weights = weights_.data();
      std::int32_t* neighbours = neighbours_.data();
      std::uint8_t* strong = result_.strong.data();
      std::int64_t kept = 0;
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        const Scale own = scales[node];
        const double bar = least * own.heaviest;
        for (std::int64_t e = a_.starts[node], last = a_.starts[node + 1]; e < last; ++e) {
          // Which links are strong cannot be predicted, so there is no branch on it.
          const double weight = weights[kept] = weights[e];
          const Scale other = scales[neighbours[kept] = columns[e]];
          const double left =
              weight * static_cast<double>(weight > std::min(own.cancelled, other.cancelled));
          kept += strong[e] =
              left * left >= std::max(negligible * negligible, bar * other.heaviest) ? 1 : 0;
        }
        starts_[node + 1] = kept;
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
      state = {a_.numbering, covered};
      nearby = {a_.numbering, covered};
      open.reserve(a_.local_rows());
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        if (starts_[node] == starts_[node + 1]) continue;
        state[node] = std::clamp(scramble(a_.numbering.global(node)), covered + 1, root - 1);
        open.push_back(node);
      }
      watching = open;
    });
    const auto drop_settled = [](std::vector<std::int32_t>& nodes,
                                 const WithGhosts<std::uint64_t>& values) {
      std::size_t kept = 0;
      for (const std::int32_t node : nodes) {
        nodes[kept] = node;
        kept += values[node] != root && values[node] != covered ? 1 : 0;
      }
      nodes.resize(kept);
    };
    while (comm_.any(!open.empty())) {
      state.fill(comm_, halo_);
      for (const std::int32_t node : watching) nearby[node] = highest_around(state, node);
      drop_settled(watching, nearby);
      nearby.fill(comm_, halo_);
      for (const std::int32_t node : open) {
        const std::uint64_t highest = highest_around(nearby, node);
        std::uint64_t& own = state[node];
        own = highest == own ? root : own;
        own = highest == root ? covered : own;
      }
      drop_settled(open, state);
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
    result_.roots = RowPartition::gather(comm_, up_to.empty() ? 0 : up_to.back());
    const std::int64_t first = result_.roots.of(comm_.rank()).first;
    for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
      if (state[node] == root) aggregate_[node] = first + up_to[node] - 1;
    }
  }

  // The aggregate whose links weigh most together. Overwrites the offers.
  static std::int64_t best_offer(std::span<std::pair<std::int64_t, float>> offers) {
    std::pair<std::int64_t, float> best{Aggregates::none, 0};
    while (!offers.empty()) {
      const std::int64_t number = offers[0].first;
      float weight = 0;
      std::size_t others = 0;
      for (const auto& [to, link] : offers) {
        const bool is_same = to == number;
        weight += is_same ? link : 0;
        offers[others] = {to, link};
        others += is_same ? 0 : 1;
      }
      if (weight > best.second) best = {number, weight};
      offers = offers.first(others);
    }
    return best.first;
  }

  // Each free node joins the aggregate that it has the heaviest links to.
  void join_strongest_neighbour() {
    aggregate_.fill(comm_, halo_);
    agree(comm_, [&] {
      std::vector<std::pair<std::int32_t, std::int64_t>> joined;
      reserve_large(joined, a_.local_rows());
      std::vector<std::pair<std::int64_t, float>> offers;
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        if (aggregate_[node] != Aggregates::none) continue;
        offers.resize(std::max<std::size_t>(offers.size(), starts_[node + 1] - starts_[node]));
        std::size_t count = 0;
        for (std::int64_t e = starts_[node]; e < starts_[node + 1]; ++e) {
          offers[count] = {aggregate_[neighbours_[e]], weights_[e]};
          count += offers[count].first != Aggregates::none ? 1 : 0;
        }
        if (count > 0) joined.emplace_back(node, best_offer(std::span(offers).first(count)));
      }
      for (const auto& [node, number] : joined) aggregate_[node] = number;
    });
  }

  const Runtime& runtime_;
  const Communicator& comm_;
  const BlockMatrix& a_;
  ScalarStrength strength_;
  HaloPlan halo_;
  std::vector<float> weights_;  // of the blocks, and then of the strong links
  WithGhosts<Scale> scales_;
  std::vector<std::int64_t> starts_{0};  // the graph of the strong links
  std::vector<std::int32_t> neighbours_;
  WithGhosts<std::int64_t> aggregate_;
  Aggregates result_;
};

}  // namespace

Aggregates aggregate(const Runtime& runtime, const BlockMatrix& a,
                     const std::vector<double>& inverse_diagonal, ScalarStrength strength,
                     const BlockMatrix* transpose) {
  return Aggregator(runtime, a, strength)
      .run(inverse_diagonal, transpose != nullptr ? *transpose : a);
}

}  // namespace foxgrid::detail
