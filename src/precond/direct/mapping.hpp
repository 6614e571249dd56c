// Which ranks factor which fronts. It changes no bit.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/direct/front.hpp"
#include "precond/direct/assembly_tree.hpp"

namespace foxgrid::detail {

// Consecutive ranks, as a process grid.
struct FrontTeam {
  int first = 0;
  int rows = 1;
  int cols = 1;

  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] bool has(int rank) const { return rank >= first && rank < first + size(); }
  [[nodiscard]] int rank_at(int row, int col) const { return first + row * cols + col; }
  // The front as one of its ranks has it.
  [[nodiscard]] FrontShape shape(const AssemblyTree::Node& front, int sides, int rank) const {
    return {front.pivots,
            front.order,
            sides,
            {rows, (rank - first) / cols},
            {cols, (rank - first) % cols}};
  }
};

// In operations, of each front and all below it.
std::vector<double> subtree_work(const AssemblyTree& tree);

// The ranks are halved again and again. Each team takes for itself the top fronts that keep its
// subtrees from being shared out evenly between its halves.
std::vector<FrontTeam> map_to_ranks(const AssemblyTree& tree, const std::vector<double>& work,
                                    int ranks);

}  // namespace foxgrid::detail
