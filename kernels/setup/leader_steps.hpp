// Set-up's steps that group the nodes of a network, whose matrix is scalar. Each node follows the
// neighbour that it has its heaviest link to, as in Boruvka's algorithm. An item is a node. Lists
// that are read at its neighbours have the ghosts too.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/setup/aggregation_steps.hpp"

namespace foxgrid::detail {

// What a node's neighbours need to know of it.
struct Candidate {
  float mode;
  std::uint32_t priority;
};

struct NameCandidates {
  const double* mode;
  std::int64_t first_node;
  Candidate* candidates;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    candidates[node] = {static_cast<float>(mode[node]), priority_of(first_node + node)};
  }
};

// Ties go to the higher priority. A node that the ground holds more than all its links do follows
// itself, and has no priority to show for a leader.
struct ChooseLeader {
  BlockRows a;
  const Candidate* candidates;
  std::int32_t* leaders;
  std::uint32_t* leaders_priorities;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    auto leader = static_cast<std::int32_t>(node);
    std::uint64_t best = 0;  // a weight's bits, and then a priority
    double own = 0;
    double others = 0;
    for (std::int64_t e = a.starts[node], last = a.starts[node + 1]; e < last; ++e) {
      const Candidate other = candidates[a.columns[e]];
      const double weight = std::fabs(a.values[e] * other.mode);
      const std::uint32_t is_own = a.columns[e] == node ? 1 : 0;
      const double link = zero_if(is_own, weight);
      own += weight - link;
      others += link;
      const std::uint64_t key = bits_of(link) >> 32U << 32U | other.priority;
      leader = key > best ? a.columns[e] : leader;
      best = greater(best, key);
    }
    const bool follows = own > 0 && 2 * others > own;
    leaders[node] = follows ? leader : static_cast<std::int32_t>(node);
    leaders_priorities[node] = follows ? static_cast<std::uint32_t>(best) : covered_state;
  }
};

// The links to the leaders make trees, each with a pair at its top that follow each other. One of
// those is a root. So are a third of the nodes that have not been reached from such a root.
struct MarkRoots {
  const std::int32_t* leaders;
  const std::uint32_t* leaders_priorities;
  std::int64_t first_node;
  const std::int64_t* is_reached;  // null if all count as that
  std::int64_t* is_root;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const std::uint32_t own = priority_of(first_node + node);
    const std::uint32_t next = leaders_priorities[node];
    const std::uint32_t next_but_one = leaders_priorities[leaders[node]];
    const bool is_far = is_reached != nullptr && is_reached[node] == 0;
    const bool heads = own == next_but_one || (is_far && own > next_but_one);
    is_root[node] = leaders[node] != node && own >= next && heads ? 1 : 0;
  }
};

// A node that has no label takes its leader's.
struct FollowLeader {
  const std::int32_t* leaders;
  std::int64_t none;
  const std::int64_t* before;
  std::int64_t* after;
  std::uint32_t* has_changed;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    after[node] = before[before[node] != none ? node : leaders[node]];
    if (after[node] != before[node]) raise_flag(has_changed);
  }
};

}  // namespace foxgrid::detail
