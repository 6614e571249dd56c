// Leaves: the runs of consecutive rows that are dealt to ranks and threads, and summed as one.
//
// A leaf's dot product has one order on every back end. Lane l takes rows l, l + 32, ... by
// fused multiply-add; then lane l adds lane l + 16, then l + 8, 4, 2 and 1. The leaves' sums
// are added exactly, so no result depends on who owns a leaf.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/base/integers.hpp"

namespace foxgrid::detail {

inline constexpr int sum_lanes = 32;

// Holds whole lanes, slices and 3x3 blocks. Local vectors are padded to it with zeros.
inline constexpr int leaf_unit = 96;

inline constexpr int longest_leaf = 8 * leaf_unit;

// Rows. Depends on the problem alone. Long leaves make the exact sums cheap; a small problem
// gets shorter ones, so that there are some for every rank.
constexpr std::int64_t leaf_length_for(std::int64_t global_rows) {
  constexpr std::int64_t wanted_leaves = 32;
  return leaf_unit * std::clamp<std::int64_t>(global_rows / (leaf_unit * wanted_leaves), 1,
                                              longest_leaf / leaf_unit);
}

// One rank's leaves. Only the last can be short.
struct Leaves {
  std::int64_t padded_rows = 0;
  std::int64_t length = leaf_unit;

  [[nodiscard]] constexpr std::int64_t count() const { return ceil_div(padded_rows, length); }
  [[nodiscard]] constexpr Range rows(std::int64_t leaf) const {
    return {leaf * length, std::min(padded_rows, (leaf + 1) * length)};
  }
};

}  // namespace foxgrid::detail
