// One rank's share of a factorization: its fronts, their order, and where they lie in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "precond/direct/mapping.hpp"

namespace foxgrid::detail {

// First the host's threads take whole subtrees of small fronts. Then the top fronts follow one at a
// time, each on the device, with all threads and all ranks of its team. Sizes are in values.
struct FactorPlan {
  struct OwnFront {
    std::int32_t number;  // in the tree
    FrontShape shape;
    std::int64_t factor = 0;
    std::int64_t first_pivot = 0;
    // In its thread's stack. A subtree's root and a top front have it in the top's stack.
    std::int64_t contribution = 0;
    std::int64_t messages = 0;  // in the top's stack, while its children are added
  };

  // Does not communicate.
  FactorPlan(std::shared_ptr<const AssemblyTree> of, int side_count, const Runtime& runtime);

  [[nodiscard]] FrontShape shape_at(std::int32_t front, int of_rank) const {
    return teams[front].shape(tree->fronts[front], sides, of_rank);
  }
  [[nodiscard]] const OwnFront& own(std::int32_t front) const { return fronts[own_index[front]]; }
  // The threads' stacks lie after the roots, where the top's stack will grow later.
  [[nodiscard]] std::int64_t subtree_stacks() const {
    return roots_values + threads * thread_stack;
  }
  // With the stacks and panels.
  [[nodiscard]] std::int64_t peak_values() const;

  std::shared_ptr<const AssemblyTree> tree;
  int sides;
  int rank;
  int threads;
  std::vector<FrontTeam> teams;         // of each front of the tree
  std::vector<std::int32_t> own_index;  // and its place in `fronts`, or -1

  std::vector<OwnFront> fronts;
  std::vector<Range> subtrees;  // of `fronts`, the largest first
  Range top;

  std::int64_t factor_values = 0;
  std::int64_t pivot_count = 0;
  std::int64_t thread_stack = 0;
  std::int64_t top_stack = 0;
  std::int64_t roots_values = 0;  // at the start of the top's stack
  std::int64_t thread_panels = 0;
  std::int64_t top_panels = 0;
};

// The room that a front's elimination works in. A team has two sets of panels, one of them under
// way.
struct PanelRoom {
  std::int64_t square;
  std::int64_t scaled;
  std::int64_t received;
  int sets;

  static PanelRoom of(const FrontShape& shape) {
    const std::int64_t width = std::min(shape.pivots, front_tile);
    return {width * width, shape.sides * width * shape.order,
            shape.cols.count > 1 ? shape.sides * width * shape.local_rows() : 0,
            shape.rows.count * shape.cols.count > 1 ? 2 : 1};
  }
  [[nodiscard]] std::int64_t values() const { return sets * (square + scaled + received); }
};

}  // namespace foxgrid::detail
