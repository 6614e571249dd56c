// The compressed layout of a sparse matrix on the CPU: sliced ELL, chosen leaf by leaf.
//
// A node is one row, or three where the leaf has 3x3 blocks (a 6x6 block is four of those). A
// slice is slice_height consecutive nodes, and is multiplied in `width` steps. A step holds one
// block for each node, padded with zeros, as values[row in block][column in block][node].
// The steps meet each row's entries in column order, so no choice made here changes a bit.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/sparse_kernels.hpp"

namespace foxgrid::detail::cpu {

// Nodes: a cache line of values.
template <class T>
inline constexpr int slice_height = 64 / sizeof(T);

enum class Indexing : std::uint8_t {
  shared,  // one offset from the diagonal for each step; x is loaded in whole vectors
  narrow,  // a 16-bit column for each block, from the slice's base
  wide,    // a 32-bit column for each block
};

// Consecutive slices with the same indices. Only shared ones come more than one at a time.
struct SliceRun {
  Indexing indexing = Indexing::shared;
  std::uint16_t slices = 1;
  std::int32_t width = 0;
  std::int32_t base = 0;
};

// Columns count from the leaf's first row. The runs use up the two index lists in order.
struct SlicedLeaf {
  int block = 1;
  std::int64_t value_count = 0;
  std::vector<SliceRun> runs;
  std::vector<std::uint16_t> narrow;
  std::vector<std::int32_t> wide;  // also the offsets of shared runs

  [[nodiscard]] std::int64_t bytes(std::int64_t value_bytes) const {
    return value_count * value_bytes + std::ssize(runs) * std::int64_t{sizeof(SliceRun)} +
           2 * std::ssize(narrow) + 4 * std::ssize(wide);
  }
};

// The cheapest layout for some padded rows.
template <class T>
SlicedLeaf plan_leaf(const LocalRows<T>& matrix, Range rows);

// Writes the leaf's value_count values, times `factor`.
template <class T>
void fill_leaf(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor, T* values);

}  // namespace foxgrid::detail::cpu
