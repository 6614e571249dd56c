// The compressed layout of a sparse matrix on the CPU: sliced ELL, chosen leaf by leaf.
//
// A node is one row, or three where the leaf has 3x3 blocks (a 6x6 block is four of those). A
// slice is slice_height consecutive nodes, and is multiplied in `width` steps. A step holds one
// block for each node, padded with zeros, as values[row in block][column in block][node].
// The steps meet each row's entries in column order, so no choice made here changes a bit.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <span>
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
  serial,    // row after row, without padding: a 32-bit length for each, and then their columns
};

// Consecutive slices with the same indices. Only shared ones come more than one at a time.
struct SliceRun {
  Indexing indexing = Indexing::shared;
  std::uint8_t slices = 1;
  std::uint16_t mirrored = 0;  // steps
  std::int32_t width = 0;      // steps, or the lines that serial rows fill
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
};

// Columns count from the leaf's first row. The runs use up the lists in order.
struct SlicedLeaf {
  int block = 1;
  std::int64_t value_count = 0;
  std::int64_t reach = 0;  // rows: no column is further from the leaf
  std::vector<SliceRun> runs = {};
  std::vector<SharedStep> shared = {};
  std::span<const std::uint8_t> in_window = {};
  std::span<const std::uint16_t> narrow = {};
  std::span<const std::int32_t> wide = {};  // and the starts of windows
  // Nodes of very different lengths are sorted by length, to save padding. If so, each row's place.
  std::span<const std::uint16_t> sorted_place = {};

  // For placing values. In most slices, padding comes only after a row's last entry. For the
  // others, `present` says which nodes have an entry, as bits in [row in block][step][column in
  // block].
  std::bitset<longest_leaf / slice_height<double>> has_gaps = {};
  std::span<const std::uint16_t> present = {};

  // Adds a slice to the last run, or starts one.
  void add_shared_slice(std::span<const SharedStep> steps);

  [[nodiscard]] std::int64_t bytes(std::int64_t value_bytes) const {
    return value_count * value_bytes + std::ssize(runs) * std::int64_t{sizeof(SliceRun)} +
           std::ssize(in_window) + 2 * std::ssize(narrow) + 4 * std::ssize(wide) +
           std::ssize(shared) * std::int64_t{sizeof(SharedStep)} + 2 * std::ssize(sorted_place);
  }
};

// A rank's rows, without their values.
struct Sparsity {
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> columns;
};

// The entries of some rows, or of one. Those of the padding have none.
inline Range entries_of(std::span<const std::int64_t> starts, Range rows) {
  const std::int64_t last = std::ssize(starts) - 1;
  return {starts[std::min(rows.first, last)], starts[std::min(rows.last, last)]};
}
inline Range entries_of(std::span<const std::int64_t> starts, std::int64_t row) {
  return entries_of(starts, {row, row + 1});
}

struct LayoutOptions {
  bool with_windows = false;  // which pay only where one instruction picks from them
  bool with_mirrors = false;
};

// Gives so many bytes that last as long as the leaves. Their lists lie there one after another, so
// that a product reads them as one stream.
using ListAllocator = std::function<std::byte*(std::int64_t bytes)>;

// Gives `some` of the leaves their cheapest layouts.
template <class T>
void plan_leaves(const Sparsity& matrix, Leaves leaves, Range some, LayoutOptions options,
                 const ListAllocator& allocate, std::span<SlicedLeaf> all);

class Team;

// Mirrors what it can in all leaves of a matrix that is symmetric to the bit. Their values must
// then lie one leaf after another, with a slice's height to spare on either side.
template <class T>
void mirror_leaves(const Team& team, Leaves leaves, std::span<SlicedLeaf> all);

// Writes the leaf's value_count values, which are `factor` times those given.
template <class T>
void fill_leaf(std::span<const std::int64_t> starts, std::span<const T> given, Range rows,
               const SlicedLeaf& leaf, T factor, T* values);

}  // namespace foxgrid::detail::cpu
