// The one association of a scan, and what is carried from piece to piece.
//
// Items are the leaves of a binary tree that is aligned to their global positions. The prefix
// before position i folds, from left to right, the initial value and the whole subtrees that the
// bits of i name:
//
//   prefix(7) = ((initial + ((x0 + x1) + (x2 + x3))) + (x4 + x5)) + x6
//
// An inclusive scan writes prefix(i + 1) at i. Since the tree knows nothing of tiles, chunks,
// threads or ranks, neither do the bits. A kernel may associate an exact operator as it likes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

// Whether every association gives the same bits. An operator says so with `exact = true`.
template <class Value, class Op>
inline constexpr bool is_exact = std::is_integral_v<Value> || requires {
  requires Op::exact;
};

// An operator that wraps around, and can tell when it did.
template <class Op, class Value>
concept Checked = requires(const Op op, const Value value) {
  op.overflows(value, value);
};

struct ScanPlace {
  static constexpr std::int64_t none = INT64_MAX;

  std::int64_t first = 0;     // where this carry began
  std::int64_t position = 0;  // of the next item
  // The lowest position i at which a Checked operator has overflows(prefix(i), item i).
  std::int64_t first_overflow = none;
};

// The level of the largest whole subtree that starts at `first` and ends by `last`.
FOXGRID_HOST_DEVICE constexpr int subtree_level(std::int64_t first, std::int64_t last) {
  int level = 0;
  while ((first >> level & 1) == 0 && (last - first) >> (level + 1) != 0) ++level;
  return level;
}

// The totals of the whole subtrees that cover the items from `first` to `position`.
template <class Value>
struct ScanCarry : ScanPlace {
  static constexpr int levels = 62;

  Value initial;
  Value prefix;          // before `position`; it has a meaning only if `first` is 0
  Value left[levels];    // subtrees that wait for their right sibling
  Value orphan[levels];  // subtrees whose left sibling starts before `first`

  // Takes the total of the next 2^level items. `position` must be a multiple of that.
  template <class Op>
  FOXGRID_HOST_DEVICE void push(Value total, int level, const Op& op) {
    std::int64_t start = position;
    position += std::int64_t{1} << level;
    for (; (start >> level & 1) != 0; ++level) {
      start -= std::int64_t{1} << level;
      if (start < first) {
        orphan[level] = total;
        return;
      }
      total = op(left[level], total);
    }
    left[level] = total;
    if (first != 0) return;
    prefix = initial;
    int top = level;
    while (position >> (top + 1) != 0) ++top;
    for (; top >= level; --top) {
      if ((position >> top & 1) != 0) prefix = op(prefix, left[top]);
    }
  }

  // Takes all of a carry that began at `position`.
  template <class Op>
  void append(const ScanCarry& next, const Op& op) {
    while (position < next.position) {
      const int level = subtree_level(position, next.position);
      push((position >> level & 1) != 0 ? next.orphan[level] : next.left[level], level, op);
    }
  }
};

}  // namespace foxgrid::detail
