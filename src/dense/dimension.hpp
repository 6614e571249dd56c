// The layouts that a product accepts: all that ScaLAPACK's descriptors and offsets can express.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/views.hpp"
#include "mpi/block_cyclic.hpp"

namespace foxgrid::detail::fox {

// Blocks of indices, dealt to the parts in turn. A rank has part rank / stride % parts, so on a
// P x Q grid the process rows have stride Q and the columns 1. With one part, all ranks have all.
class Dimension {
 public:
  Dimension() = default;
  // The first block has a length of its own, and goes to part `source`.
  Dimension(std::int64_t size, std::int64_t first_block, std::int64_t block, int source, int parts,
            int stride)
      : size_(size),
        first_block_(parts == 1 ? size : std::min(first_block, size)),
        block_(std::max<std::int64_t>(1, std::min(block, size - first_block_))),
        source_(source),
        parts_(parts),
        stride_(parts == 1 ? 1 : stride) {}

  static Dimension whole(std::int64_t size) { return even(size, 1, 1); }
  // One block for each part.
  static Dimension even(std::int64_t size, int parts, int stride) {
    return {size, ceil_div(size, parts), ceil_div(size, parts), 0, parts, stride};
  }
  [[nodiscard]] Dimension sub(Range range) const {
    return {range.size(), left_in_block(range.first), block_, owner(range.first), parts_, stride_};
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] int parts() const { return parts_; }
  [[nodiscard]] int part_of(int rank) const { return rank / stride_ % parts_; }
  // What the rank's part contributes to its number.
  [[nodiscard]] int rank_offset(int rank) const { return part_of(rank) * stride_; }

  [[nodiscard]] int owner(std::int64_t index) const {
    if (index < first_block_) return source_;
    return static_cast<int>((source_ + 1 + (index - first_block_) / block_) % parts_);
  }
  // How many indices from this one on share its block.
  [[nodiscard]] std::int64_t left_in_block(std::int64_t index) const {
    return index < first_block_ ? first_block_ - index : block_ - (index - first_block_) % block_;
  }
  // How many of the indices below `index` are the part's. For its owner, that is its local index.
  [[nodiscard]] std::int64_t count_below(int part, std::int64_t index) const {
    const std::int64_t head = std::min(index, first_block_);
    return (part == source_ ? head : 0) + later_blocks(part).count_below(index - head);
  }
  [[nodiscard]] std::int64_t count(int part) const { return count_below(part, size_); }
  [[nodiscard]] Range local(int part, Range range) const {
    return {count_below(part, range.first), count_below(part, range.last)};
  }
  [[nodiscard]] std::int64_t global(int part, std::int64_t local_index) const {
    const std::int64_t head = part == source_ ? first_block_ : 0;
    if (local_index < head) return local_index;
    return first_block_ + later_blocks(part).global(local_index - head);
  }
  // The most indices that a part has.
  [[nodiscard]] std::int64_t largest() const {
    return std::max(count(source_), count((source_ + 1) % parts_));
  }
  // The part's local indices in one of the tiles of `width` that they are cut into.
  [[nodiscard]] Range tile(int part, std::int64_t number, std::int64_t width) const {
    return overlap({number * width, (number + 1) * width}, {0, count(part)});
  }

  [[nodiscard]] bool is_one_block() const { return first_block_ == size_; }
  // Whether each part has consecutive indices.
  [[nodiscard]] bool is_contiguous() const { return first_block_ + (parts_ - 1) * block_ >= size_; }
  // Whether each rank has the same indices of both.
  bool operator==(const Dimension&) const = default;

 private:
  [[nodiscard]] Axis later_blocks(int part) const {
    return {size_ - first_block_, block_, parts_, (part + parts_ - 1 - source_) % parts_};
  }

  std::int64_t size_ = 0;
  std::int64_t first_block_ = 0;
  std::int64_t block_ = 1;
  int source_ = 0;
  int parts_ = 1;
  int stride_ = 1;
};

template <class V>
MatrixView<V> block_of(MatrixView<V> matrix, Range rows, Range cols) {
  if (rows.empty() || cols.empty()) return {nullptr, rows.size(), cols.size(), rows.size()};
  return matrix.columns(cols.first, cols.size()).row_range(rows.first, rows.size());
}

// If the parts are fewer than the ranks, the matrix is replicated.
struct Placement {
  Dimension rows;
  Dimension cols;

  [[nodiscard]] int parts() const { return rows.parts() * cols.parts(); }
  [[nodiscard]] std::int64_t largest() const { return rows.largest() * cols.largest(); }
  // The ranks with one such number hold one copy of the matrix between them.
  [[nodiscard]] int replica_of(int rank) const {
    return rank - rows.rank_offset(rank) - cols.rank_offset(rank);
  }
};

// A borrowed matrix: its placement, and this rank's part.
template <class V>
struct Distributed : Placement {
  MatrixView<V> local;

  [[nodiscard]] Distributed sub(Range row_range, Range col_range, int rank) const {
    return {{rows.sub(row_range), cols.sub(col_range)},
            block_of(local, rows.local(rows.part_of(rank), row_range),
                     cols.local(cols.part_of(rank), col_range))};
  }
};

}  // namespace foxgrid::detail::fox
