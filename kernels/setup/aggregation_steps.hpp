// Set-up's steps that group a level's nodes into aggregates. An item is a node, or a place in a
// list of them. Lists that are read at a node's neighbours have the ghosts too.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/integers.hpp"
#include "kernels/setup/block_rows.hpp"
#include "kernels/setup/item_tools.hpp"

namespace foxgrid::detail {

// Of a node that smoothing deals with alone.
inline constexpr std::int64_t no_aggregate = -1;

struct LinkScale {
  float heaviest;   // of a node's links
  float cancelled;  // a weight, and all that are lighter
  float stiffness;  // the energy of the mode at this node alone
};

// A link's weight is the square of its block's norm, once the diagonal is scaled to 1. An entry
// counts as the mean of its own size and its mirror's.
struct WeighLinks {
  BlockRows a;
  const double* mirrors;
  const double* inverse_diagonal;
  const double* mode;  // null if all nodes count as equally stiff
  bool cancels;
  float* weights;
  LinkScale* scales;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    if (a.height == 1) return weigh(1, node);
    if (a.height == 3) return weigh(3, node);
    weigh(a.height, node);
  }

  FOXGRID_HOST_DEVICE void weigh(std::int64_t size, std::int64_t node) const {
    const double* of_row = inverse_diagonal + node * size;
    float heaviest = 0;
    float positive = 0;
    for (std::int64_t e = a.starts[node], last = a.starts[node + 1]; e < last; ++e) {
      const double* of_column = inverse_diagonal + a.columns[e] * size;
      double sum = 0;
      for (std::int64_t i = 0, v = e * size * size; i < size; ++i) {
        for (std::int64_t j = 0; j < size; ++j, ++v) {
          const double mean = (std::fabs(a.values[v]) + std::fabs(mirrors[v])) / 2;
          sum += std::fabs((mean * of_row[i]) * (mean * of_column[j]));
        }
      }
      const float weight = static_cast<float>(sum) * static_cast<float>(a.columns[e] != node);
      weights[e] = weight;
      heaviest = greater(heaviest, weight);
      if (cancels && size == 1)
        positive = greater(positive, weight * static_cast<float>(a.values[e] > 0));
    }
    const bool has_rival = 100 * positive >= heaviest && positive < heaviest;
    const bool has_stiffness = mode != nullptr && *of_row > 0;
    scales[node] = {
        heaviest, has_rival ? lesser(greater(heaviest / 4, positive), 2 * positive) : 0,
        has_stiffness ? static_cast<float>(lesser(mode[node] * mode[node] / *of_row, 1e30)) : 0};
  }
};

// A node's strong links lie from the place of its first entry in the matrix on.
struct StrongLinks {
  const std::int64_t* starts;
  std::int32_t* counts;
  std::int32_t* neighbours;
  float* weights;

  // Calls visit(neighbour) at least once for each. It takes fixed runs that overlap, since the end
  // of a short loop would be mispredicted.
  template <class Visit>
  FOXGRID_HOST_DEVICE void around(std::int64_t node, const Visit& visit) const {
    const std::int32_t* list = neighbours + starts[node];
    const std::int64_t count = counts[node];
    const auto four_from = [&](std::int64_t first) {
      for (std::int64_t i = 0; i < 4; ++i) visit(list[first + i]);
    };
    if (count >= 4) {
      for (std::int64_t end = count; end > 0; end -= 8) {
        four_from(greater<std::int64_t>(end - 4, 0));
        four_from(greater<std::int64_t>(end - 8, 0));
      }
    } else if (count > 0) {
      visit(list[0]);
      visit(list[count / 2]);
      visit(list[count - 1]);
    }
  }
};

// An open node's state is its priority, which lies between these.
inline constexpr std::uint32_t covered_state = 0;
inline constexpr std::uint32_t root_state = ~std::uint32_t{0};

FOXGRID_HOST_DEVICE inline bool is_open(std::uint32_t state) { return state - 1 < root_state - 1; }

FOXGRID_HOST_DEVICE inline std::uint32_t as_open(std::uint32_t priority) {
  return lesser(greater(priority, covered_state + 1), root_state - 1);
}

FOXGRID_HOST_DEVICE inline std::uint32_t priority_of(std::int64_t global_node) {
  return as_open(static_cast<std::uint32_t>(scramble(global_node) >> 32U));
}

// A soft root would join the stiff nodes on either side of it, which move apart at little cost. So
// a node falls back by a class for each factor of two by which its stiffest neighbour exceeds it.
FOXGRID_HOST_DEVICE inline std::uint32_t priority_of(std::int64_t global_node, double stiffness,
                                                     double stiffest) {
  constexpr std::uint32_t class_bits = 4;
  constexpr std::uint64_t highest_class = (1U << class_bits) - 1;
  const std::uint64_t doublings = (bits_of(stiffest) - bits_of(stiffness)) >> 52U;
  const auto rank = static_cast<std::uint32_t>(highest_class - lesser(doublings, highest_class));
  return as_open(rank << (32 - class_bits) | priority_of(global_node) >> class_bits);
}

// A link is strong if it compares with the heaviest at both of its ends, and is not cancelled at
// both. The links' weights come in as those of all entries. A node with a strong link is open.
struct KeepStrongLinks {
  const std::int32_t* columns;
  const LinkScale* scales;
  double least_share;
  std::int64_t first_node;
  StrongLinks links;
  std::uint8_t* is_strong;  // of each entry
  std::uint32_t* states;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    constexpr double negligible = 1e-5;  // such as the links of a penalty row
    const LinkScale own = scales[node];
    const double bar = least_share * least_share * least_share * least_share * own.heaviest;
    const std::int64_t first = links.starts[node];
    std::int64_t kept = first;
    float stiffest = own.stiffness;
    for (std::int64_t e = first, last = links.starts[node + 1]; e < last; ++e) {
      // Which links are strong cannot be predicted, so there is no branch on it.
      const double weight = links.weights[kept] = links.weights[e];
      const LinkScale other = scales[links.neighbours[kept] = columns[e]];
      stiffest = greater(stiffest, other.stiffness);
      const double left =
          weight * static_cast<double>(weight > lesser(own.cancelled, other.cancelled));
      kept += is_strong[e] = left * left >= greater(negligible * negligible, bar * other.heaviest);
    }
    links.counts[node] = static_cast<std::int32_t>(kept - first);
    states[node] =
        kept > first ? priority_of(first_node + node, own.stiffness, stiffest) : covered_state;
  }
};

// Half a round of the choice of roots. The first half finds the highest state within one link of
// each listed node. The second finds the highest of those, and so within two links: a node becomes
// a root if that is its own, and is covered if it is a root's.
struct LookAround {
  StrongLinks links;
  const std::int32_t* nodes;
  const std::uint32_t* seen;
  bool decides;
  bool has_roots;  // from an earlier round
  std::uint32_t* results;
  std::uint8_t* may_change;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t place) const {
    const std::int32_t node = nodes[place];
    std::uint32_t highest = seen[node];
    const bool is_settled =
        decides && (has_roots ? highest == root_state : highest != results[node]);
    if (!is_settled)
      links.around(node, [&](std::int32_t other) { highest = greater(highest, seen[other]); });
    if (decides) {
      const std::uint32_t own = results[node];
      const std::uint32_t wins = 0U - (static_cast<std::uint32_t>(highest == own) & is_open(own));
      const std::uint32_t is_near_root = 0U - static_cast<std::uint32_t>(highest == root_state);
      highest = (own | wins) & ~is_near_root;
    }
    results[node] = highest;
    may_change[place] = is_open(highest);
  }
};

struct CountRoots {
  const std::uint32_t* states;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    counts[node] = states[node] == root_state ? 1 : 0;
  }
};

struct NumberRoots {
  const std::int64_t* roots_before;
  std::int64_t first;
  std::int64_t* aggregates;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const bool is_root = roots_before[node + 1] > roots_before[node];
    aggregates[node] = is_root ? first + roots_before[node] : no_aggregate;
  }
};

// A free node joins the aggregate that it has the heaviest links to, or the first of such.
struct JoinAggregate {
  StrongLinks links;
  const std::int64_t* before;
  std::int64_t* after;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    after[node] = before[node] != no_aggregate ? before[node] : best_offer(node);
  }

  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t best_offer(std::int64_t node) const {
    constexpr int most_offers = 32;  // so that a hub takes a time in proportion to its links
    const std::int32_t* neighbours = links.neighbours + links.starts[node];
    const float* weights = links.weights + links.starts[node];
    const std::int32_t count = links.counts[node];
    // Without a sign, no_aggregate is above all the others.
    auto lowest = static_cast<std::uint64_t>(no_aggregate);
    std::int64_t highest = no_aggregate;
    links.around(node, [&](std::int32_t other) {
      lowest = lesser(lowest, static_cast<std::uint64_t>(before[other]));
      highest = greater(highest, before[other]);
    });
    if (static_cast<std::int64_t>(lowest) == highest) return highest;

    std::int64_t best = no_aggregate;
    float best_weight = 0;
    std::int32_t best_first = count;
    std::int64_t offer = highest;
    for (int tried = 0; offer != no_aggregate && tried < most_offers; ++tried) {
      float weight = 0;
      std::int32_t first = count;
      std::int64_t next = no_aggregate;
      for (std::int32_t e = count - 1; e >= 0; --e) {
        const std::int64_t number = before[neighbours[e]];
        weight += weights[e] * static_cast<float>(number == offer);
        first = number == offer ? e : first;
        next = greater(next, number < offer ? number : no_aggregate);
      }
      const bool is_better = weight > best_weight || (weight == best_weight && first < best_first);
      best = is_better ? offer : best;
      best_first = is_better ? first : best_first;
      best_weight = greater(best_weight, weight);
      offer = next;
    }
    return best;
  }
};

}  // namespace foxgrid::detail
