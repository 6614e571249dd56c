// How set-up's kernels see a sparse matrix of small dense blocks. All pointers are to the device's
// memory.
#pragma once

#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

struct BlockRow {
  const std::int32_t* columns;
  const double* values;
  std::int64_t count;
};

// Columns rise along each row, and each block is stored by rows. A graph's blocks have no size.
struct BlockRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  std::int64_t height = 0;
  std::int64_t width = 0;

  [[nodiscard]] FOXGRID_HOST_DEVICE const double* block(std::int64_t entry) const {
    return values + entry * height * width;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE BlockRow row(std::int64_t number) const {
    return {columns + starts[number], block(starts[number]), starts[number + 1] - starts[number]};
  }
};

// A rank's own items count from 0. Its ghosts lie in one run below them and in another above.
struct LocalNumbers {
  std::int32_t own = 0;
  std::int32_t lower = 0;  // ghosts
  std::int32_t higher = 0;
  std::int32_t first_lower = 0;
  std::int32_t first_higher = 0;

  [[nodiscard]] FOXGRID_HOST_DEVICE bool owns(std::int32_t number) const {
    return static_cast<std::uint32_t>(number) < static_cast<std::uint32_t>(own);
  }
  // A ghost's place among all ghosts, and the other way.
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t ghost_index(std::int32_t number) const {
    return number < 0 ? number - first_lower : lower + (number - first_higher);
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t ghost_at(std::int32_t index) const {
    return index < lower ? first_lower + index : first_higher + (index - lower);
  }

  // Of both kinds together, in rising order.
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t count() const { return lower + own + higher; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t at(std::int64_t place) const {
    const auto number = static_cast<std::int32_t>(place - lower);
    return owns(number) ? number : ghost_at(lower + number - (number < 0 ? 0 : own));
  }
  // All of them lie from here up to, but not including, end().
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t first() const { return first_lower; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t end() const { return first_higher + higher; }
};

// A rank's rows and copies of other ranks', by local number. Their columns share one numbering.
struct RowsWithGhosts {
  LocalNumbers numbers;
  BlockRows own;
  BlockRows ghosts;

  [[nodiscard]] FOXGRID_HOST_DEVICE BlockRow row(std::int32_t number) const {
    return numbers.owns(number) ? own.row(number) : ghosts.row(numbers.ghost_index(number));
  }
};

}  // namespace foxgrid::detail
