// The compressed layout of a sparse matrix on the CPU: sliced ELL, chosen leaf by leaf.
//
// A node is one row, or three where the leaf has 3x3 blocks (a 6x6 block is four of those). A
// slice is slice_height consecutive nodes, and is multiplied in `width` steps. A step holds one
// block for each node, padded with zeros, as values[row in block][column in block][node].
// The steps meet each row's entries in column order, so no choice made here changes a bit.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/sparse/sparse_kernels.hpp"

namespace foxgrid::detail::cpu {

// Nodes: a cache line of values.
template <class T>
inline constexpr int slice_height = 64 / sizeof(T);

// Columns: two cache lines of x.
template <class T>
inline constexpr int window_length = 2 * slice_height<T>;

enum class Indexing : std::uint8_t {
  shared,    // one offset from the diagonal for each step; x is loaded in whole vectors
  windowed,  // a window of x for each step, and an 8-bit place in it for each row
  narrow,    // a 16-bit column for each block, from the slice's base
  wide,      // a 32-bit column for each block
};

// Consecutive slices with the same indices. Only shared ones come more than one at a time.
struct SliceRun {
  Indexing indexing = Indexing::shared;
  std::uint8_t slices = 1;
  std::uint16_t mirrored = 0;  // steps
  std::int32_t width = 0;
  std::int32_t base = 0;
};

// A step of a shared slice. A mirrored one has no values of its own: they are those of the
// opposite step in earlier rows, transposed, which are still in cache. Those rows lie in up to
// two slices. Places count values from this slice's first, and are where node 0 would be.
struct SharedStep {
  std::int32_t offset = 0;       // of the column from the row
  std::int32_t first_nodes = 0;  // how many come from the first slice; 0 if not mirrored
  std::int32_t first_place = 0;
  std::int32_t second_place = 0;

  [[nodiscard]] bool mirrored() const { return first_nodes > 0; }
  bool operator==(const SharedStep&) const = default;
};

// Columns count from the leaf's first row. The runs use up the lists in order.
struct SlicedLeaf {
  int block = 1;
  std::int64_t value_count = 0;
  std::int64_t reach = 0;  // rows: no column is further from the leaf
  std::vector<SliceRun> runs = {};
  std::vector<std::uint8_t> in_window = {};
  std::vector<std::uint16_t> narrow = {};
  std::vector<std::int32_t> wide = {};  // and the starts of windows
  std::vector<SharedStep> shared = {};
  // Rows of very different lengths are sorted by length, to save padding. If so, each one's place.
  std::vector<std::uint16_t> sorted_place = {};

  // Adds a slice to the last run, or starts one.
  void add_shared_slice(std::span<const SharedStep> steps);

  [[nodiscard]] std::int64_t bytes(std::int64_t value_bytes) const {
    return value_count * value_bytes + std::ssize(runs) * std::int64_t{sizeof(SliceRun)} +
           std::ssize(in_window) + 2 * std::ssize(narrow) + 4 * std::ssize(wide) +
           std::ssize(shared) * std::int64_t{sizeof(SharedStep)} + 2 * std::ssize(sorted_place);
  }
};

// The entries of a row, which is empty if it is padding.
template <class T>
Range entries_of(const LocalRows<T>& matrix, std::int64_t row) {
  if (row + 1 >= std::ssize(matrix.starts)) return {};
  return {matrix.starts[row], matrix.starts[row + 1]};
}

// Those of some padded rows.
template <class T>
Range entries_of(const LocalRows<T>& matrix, Range rows) {
  return {matrix.starts[rows.first],
          matrix.starts[std::min(rows.last, std::ssize(matrix.starts) - 1)]};
}

// The cheapest layout for some padded rows. Windows pay only where one instruction picks from them.
template <class T>
SlicedLeaf plan_leaf(const LocalRows<T>& matrix, Range rows, bool with_windows);

// Mirrors what it can in all leaves of a matrix that is symmetric to the bit. Their values must
// then lie one leaf after another, with a slice's height to spare on either side.
void mirror_leaves(std::vector<SlicedLeaf>& leaves, std::int64_t leaf_length, int height);

// Writes the leaf's value_count values, times `factor`.
template <class T>
void fill_leaf(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor, T* values);

// For each entry of the leaf's rows, writes its place among the leaf's values, or `mirrored_place`.
inline constexpr std::uint32_t mirrored_place = UINT32_MAX;
template <class T>
void locate_entries(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf,
                    std::uint32_t* places);

}  // namespace foxgrid::detail::cpu
