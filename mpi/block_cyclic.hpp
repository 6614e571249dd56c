// The block-cyclic distribution of a dense matrix over a process grid, as ScaLAPACK has it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/integers.hpp"

namespace foxgrid::detail {

// One dimension: blocks of indices are dealt to the parts in turn, starting with part 0.
struct Axis {
  std::int64_t size = 0;
  std::int64_t block = 1;
  int parts = 1;
  int own = 0;  // this rank's part

  // At most one block for each part, made of whole units.
  static Axis checkerboard(std::int64_t size, int parts, int own, std::int64_t unit = 1) {
    return {size, std::max(unit, round_up(ceil_div(size, parts), unit)), parts, own};
  }

  [[nodiscard]] int owner(std::int64_t index) const {
    return static_cast<int>(index / block % parts);
  }
  [[nodiscard]] std::int64_t local(std::int64_t index) const {
    return index / block / parts * block + index % block;
  }
  [[nodiscard]] std::int64_t global(std::int64_t local_index) const {
    return (local_index / block * parts + own) * block + local_index % block;
  }
  // How many of the indices below `index` are this part's.
  [[nodiscard]] std::int64_t count_below(std::int64_t index) const {
    const std::int64_t whole = index / block / parts * block;
    return whole + std::clamp<std::int64_t>(index - whole * parts - own * block, 0, block);
  }
  [[nodiscard]] std::int64_t count() const { return count_below(size); }
  // The local indices of those in `window`.
  [[nodiscard]] Range local(Range window) const {
    return {count_below(window.first), count_below(window.last)};
  }
  // The same axis, as another part sees it.
  [[nodiscard]] Axis at(int part) const { return {size, block, parts, part}; }

  [[nodiscard]] bool is_contiguous() const { return parts == 1 || ceil_div(size, block) <= parts; }
  // This part's indices, on a contiguous axis.
  [[nodiscard]] Range range() const {
    const std::int64_t first = std::min(size, own * block);
    return {first, first + count()};
  }
  // Whether every index has the same place on both.
  [[nodiscard]] bool matches(const Axis& other) const {
    return size == other.size && parts == other.parts &&
           (parts == 1 || std::min(block, size) == std::min(other.block, size));
  }
};

struct BlockCyclic {
  Axis rows;
  Axis cols;

  [[nodiscard]] int owner(std::int64_t row, std::int64_t col) const {
    return rows.owner(row) * cols.parts + cols.owner(col);
  }
  [[nodiscard]] BlockCyclic at(int rank) const {
    return {rows.at(rank / cols.parts), cols.at(rank % cols.parts)};
  }
  [[nodiscard]] bool matches(const BlockCyclic& other) const {
    return rows.matches(other.rows) && cols.matches(other.cols);
  }
};

}  // namespace foxgrid::detail
