// The symbolic factorization: the fronts, their rows, and which front each is added to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/dissection.hpp"
#include "precond/direct/equilibration.hpp"

namespace foxgrid::detail {

// It depends on the matrix alone, and is whole on every rank. A position is a place in the order of
// elimination.
struct AssemblyTree {
  // Consecutive positions in a border.
  struct Run {
    std::int32_t position;
    std::int32_t row;  // of the front
  };

  struct Node {
    std::int32_t first = 0;  // the position of the first pivot
    std::int32_t pivots = 0;
    std::int32_t order = 0;
    std::int32_t parent = -1;
    Range runs;
    Range children;

    [[nodiscard]] std::int32_t border() const { return order - pivots; }
  };

  std::vector<Node> fronts;  // in postorder
  std::vector<Run> runs;
  std::vector<std::int32_t> children;
  std::vector<std::int32_t> position_of;  // each unknown
  std::vector<std::int32_t> front_at;     // each position
  FactorCounts counts;

  [[nodiscard]] std::span<const std::int32_t> children_of(std::int32_t front) const {
    return std::span(children).subspan(fronts[front].children.first, fronts[front].children.size());
  }
  // The front must have that position.
  [[nodiscard]] std::int32_t row_in(const Node& front, std::int32_t position) const {
    if (position < front.first + front.pivots) return position - front.first;
    const Run* run = runs.data() + front.runs.first;
    for (std::int64_t left = front.runs.size(); left > 1; left -= left / 2)
      run += run[left / 2].position <= position ? left / 2 : 0;
    return run->row + position - run->position;
  }
  // The matrix's row at each position, if row i was moved to row_targets[i]. Without any targets,
  // these are its columns too.
  [[nodiscard]] std::vector<std::int32_t> rows_by_position(
      std::span<const std::int32_t> row_targets) const;
  // The parent's row for each row of a front's border. They rise.
  void rows_in_parent(std::int32_t front, std::vector<std::int32_t>& rows) const;
};

// `places` orders the graph's vertices, each of which is as many consecutive unknowns as it weighs.
// A weak unknown must be a vertex by itself.
AssemblyTree build_assembly_tree(const Graph& graph, const std::vector<std::int32_t>& places,
                                 std::span<const Partnership> partnerships);

}  // namespace foxgrid::detail
