// The block-cyclic layout of a dense matrix on a process grid: all that ScaLAPACK's descriptors and
// offsets can express. A checkerboard is the case of one block for each rank.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/base/integers.hpp"

namespace foxgrid::detail {

// The rows or the columns of a matrix. Blocks of indices are dealt in turn to the parts, which are
// usually the process rows or the process columns. With one part, every rank has all indices.
struct Axis {
  std::int64_t size = 0;
  std::int64_t block = 1;
  int parts = 1;
  int own = 0;     // this rank's part
  int source = 0;  // the part that gets the first block
  // The first block is this much shorter than the others, as where a submatrix starts inside a
  // block. It is negative if the first block is longer.
  std::int64_t offset = 0;
  // The difference in rank between neighbouring parts: Q for the process rows of a P x Q grid.
  int rank_stride = 1;

  static Axis whole(std::int64_t size) { return checkerboard(size, 1, 0); }
  // At most one block for each part, made of whole units.
  static Axis checkerboard(std::int64_t size, int parts, int own, std::int64_t unit = 1) {
    return {size, std::max(unit, round_up(ceil_div(size, parts), unit)), parts, own};
  }

  [[nodiscard]] int part_of(int rank) const { return rank / rank_stride % parts; }
  // The same axis, as another part sees it.
  [[nodiscard]] Axis at(int part) const {
    return {size, block, parts, part, source, offset, rank_stride};
  }
  // The indices in `range`, on the parts that have them here, and numbered from 0.
  [[nodiscard]] Axis sub(Range range) const {
    const std::int64_t sub_offset = block - left_in_block(range.first);
    return {range.size(), block, parts, own, owner(range.first), sub_offset, rank_stride};
  }

  [[nodiscard]] int owner(std::int64_t index) const {
    if (index < first_block()) return source;
    return static_cast<int>((source + 1 + (index - first_block()) / block) % parts);
  }
  // Where its owner keeps an index.
  [[nodiscard]] std::int64_t local(std::int64_t index) const {
    if (index < first_block()) return index;
    const std::int64_t later = index - first_block();
    const bool is_on_source = later / block % parts == parts - 1;
    return (is_on_source ? first_block() : 0) + later / block / parts * block + later % block;
  }
  // This part's local indices of those in `range`.
  [[nodiscard]] Range local(Range range) const {
    return {count_below(range.first), count_below(range.last)};
  }
  [[nodiscard]] std::int64_t global(std::int64_t local_index) const {
    const std::int64_t later = local_index - (own == source ? first_block() : 0);
    if (later < 0) return local_index;
    return first_block() + (later / block * parts + turn()) * block + later % block;
  }
  // How many indices from this one on are sure to lie together on their owner.
  [[nodiscard]] std::int64_t left_in_block(std::int64_t index) const {
    if (parts == 1) return size - index;
    return index < first_block() ? first_block() - index : block - (index - first_block()) % block;
  }

  // How many of the indices below `index` are this part's.
  [[nodiscard]] std::int64_t count_below(std::int64_t index) const {
    const std::int64_t in_first_block = std::min(index, first_block());
    const std::int64_t later = index - in_first_block;
    const std::int64_t in_whole_rounds = later / block / parts * block;
    const std::int64_t in_last_round =
        std::clamp<std::int64_t>(later - in_whole_rounds * parts - turn() * block, 0, block);
    return (own == source ? in_first_block : 0) + in_whole_rounds + in_last_round;
  }
  [[nodiscard]] std::int64_t count() const { return count_below(size); }
  // The most indices that any part has.
  [[nodiscard]] std::int64_t largest() const {
    return std::max(at(source).count(), at((source + 1) % parts).count());
  }

  // Whether one part has all indices.
  [[nodiscard]] bool is_one_block() const { return parts == 1 || first_block() >= size; }
  // Whether each part has consecutive indices.
  [[nodiscard]] bool is_contiguous() const {
    return parts == 1 || first_block() + (parts - 1) * block >= size;
  }
  // This part's indices, on a contiguous axis.
  [[nodiscard]] Range range() const {
    const std::int64_t first = std::min(size, global(0));
    return {first, first + count()};
  }
  // Whether both deal the same blocks to the same ranks.
  [[nodiscard]] bool matches(const Axis& other) const {
    if (size != other.size || parts != other.parts) return false;
    if (parts == 1) return true;
    const std::int64_t first = std::min(first_block(), size);
    return rank_stride == other.rank_stride && source == other.source &&
           first == std::min(other.first_block(), size) &&
           std::min(block, size - first) == std::min(other.block, size - first);
  }

 private:
  [[nodiscard]] std::int64_t first_block() const { return block - offset; }
  // How many parts get a block between the first block and this part's next one.
  [[nodiscard]] int turn() const { return own - source - 1 + (own > source ? 0 : parts); }
};

struct BlockCyclic {
  BlockCyclic() = default;
  // On a grid whose ranks are numbered along its rows, with a part for each rank.
  BlockCyclic(const Axis& of_rows, const Axis& of_cols)
      : BlockCyclic(of_rows, of_cols, of_cols.parts) {}
  // The same on a grid of `grid_cols` columns, over which an axis of one part is replicated.
  BlockCyclic(const Axis& of_rows, const Axis& of_cols, int grid_cols)
      : rows(of_rows), cols(of_cols) {
    rows.rank_stride = grid_cols;
    cols.rank_stride = 1;
  }

  // The same layout, as another rank sees it.
  [[nodiscard]] BlockCyclic at(int rank) const {
    return of_axes(rows.at(rows.part_of(rank)), cols.at(cols.part_of(rank)));
  }
  // These two leave every entry on its rank.
  [[nodiscard]] BlockCyclic transposed() const { return of_axes(cols, rows); }
  [[nodiscard]] BlockCyclic sub(Range row_range, Range col_range) const {
    return of_axes(rows.sub(row_range), cols.sub(col_range));
  }

  // The lowest rank that has an entry.
  [[nodiscard]] int owner(std::int64_t row, std::int64_t col) const {
    return rows.owner(row) * rows.rank_stride + cols.owner(col) * cols.rank_stride;
  }
  // If these are fewer than the ranks, the matrix is replicated.
  [[nodiscard]] int parts() const { return rows.parts * cols.parts; }
  // The ranks with one such number hold one copy of the matrix between them.
  [[nodiscard]] int replica_of(int rank) const {
    return rank - rows.part_of(rank) * rows.rank_stride - cols.part_of(rank) * cols.rank_stride;
  }
  // The most entries that any rank has.
  [[nodiscard]] std::int64_t largest() const { return rows.largest() * cols.largest(); }
  [[nodiscard]] bool matches(const BlockCyclic& other) const {
    return rows.matches(other.rows) && cols.matches(other.cols);
  }

  Axis rows;
  Axis cols;

 private:
  // Unlike the constructors, it keeps the axes' strides.
  static BlockCyclic of_axes(const Axis& of_rows, const Axis& of_cols) {
    BlockCyclic layout;
    layout.rows = of_rows;
    layout.cols = of_cols;
    return layout;
  }
};

}  // namespace foxgrid::detail
