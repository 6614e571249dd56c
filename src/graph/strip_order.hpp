// An order of a structured grid in which runs of nodes are compact parts, and in which neighbours
// keep constant offsets.
//
// Each half of the grid is cut into strips along one axis, and each strip is swept along the axis
// that was halved. Lines along the third stay whole. A run of nodes is then a piece of one strip,
// and two ranks keep the halves, with their ghosts' neighbours in few leaves.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/base/integers.hpp"

namespace foxgrid::detail {

// Nodes along each axis, from the slowest in the numbering to the fastest. A plane's last is 1.
using GridShape = std::array<std::int64_t, 3>;

// The box of so many nodes on which a stencil would have these offsets, if there is one.
std::optional<GridShape> find_grid(std::int64_t nodes, std::span<const std::int64_t> offsets);

class StripOrder {
 public:
  // For nodes of `block` rows.
  StripOrder(const GridShape& shape, int block);

  // False if the grid is so slender that its own order does about as well.
  [[nodiscard]] bool helps() const { return helps_; }
  // Writes the new numbers of some nodes.
  void number(Range nodes, std::int64_t* places) const;

 private:
  GridShape shape_;
  int swept_ = 0;  // these three are axes
  int cut_ = 1;
  int whole_ = 2;
  std::vector<Range> strip_at_;  // for each coordinate along the cut axis
  bool helps_ = false;
};

}  // namespace foxgrid::detail
