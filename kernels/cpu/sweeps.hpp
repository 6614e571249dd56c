// The two sweeps of a scan over a whole subtree, level by level, in loops that vectorize.
#pragma once

#include <cstdint>
#include <utility>

namespace foxgrid::detail::cpu {

// GCC would unroll a short loop before it vectorizes, and then fail to.
template <class Item, class Value, class Op>
void add_pairs(const Item* __restrict below, std::int64_t pairs, Value* __restrict sums, Op op) {
#ifndef __CUDACC__
#pragma GCC unroll 1
#endif
  for (std::int64_t i = 0; i < pairs; ++i) {
    sums[i] = op(static_cast<Value>(below[2 * i]), static_cast<Value>(below[2 * i + 1]));
  }
}

template <class Item, class Value, class Op>
void split_pairs(const Value* __restrict above, const Item* __restrict below, std::int64_t pairs,
                 Value* __restrict prefixes, Op op) {
#ifndef __CUDACC__
#pragma GCC unroll 1
#endif
  for (std::int64_t i = 0; i < pairs; ++i) {
    prefixes[2 * i] = above[i];
    prefixes[2 * i + 1] = op(above[i], static_cast<Value>(below[2 * i]));
  }
}

// Returns the total of `count` items, a power of two. The level with w subtrees is left in
// nodes[w] to nodes[2w - 1], for all w below `count`.
template <class Item, class Value, class Op>
Value sweep_up(const Item* items, std::int64_t count, Value* nodes, const Op& op) {
  if (count == 1) return static_cast<Value>(items[0]);
  add_pairs(items, count / 2, nodes + count / 2, op);
  for (std::int64_t width = count / 4; width > 0; width /= 2) {
    add_pairs(nodes + 2 * width, width, nodes + width, op);
  }
  return nodes[1];
}

// Writes the prefix before each item, from the prefix before the first. `levels` is scratch for
// `count` values.
template <class Item, class Value, class Op>
void sweep_down(const Item* items, std::int64_t count, const Value* nodes, const Value& prefix,
                Value* levels, Value* prefixes, const Op& op) {
  if (count == 1) {
    prefixes[0] = prefix;
    return;
  }
  levels[1] = prefix;
  for (std::int64_t width = 1; width < count / 2; width *= 2) {
    split_pairs(levels + width, nodes + 2 * width, width, levels + 2 * width, op);
  }
  split_pairs(levels + count / 2, items, count / 2, prefixes, op);
}

// The lowest three levels, for `Width` subtrees of eight items. The sizes are fixed, so that the
// levels between stay in registers.
template <int Width, class Item, class Value, class Op>
void sweep_strip_up(const Item* items, Value* totals, const Op& op) {
  Value pairs[4 * Width];
  Value quads[2 * Width];
  add_pairs(items, 4 * Width, pairs, op);
  add_pairs(pairs, 2 * Width, quads, op);
  add_pairs(quads, Width, totals, op);
}

template <int Width, class Item, class Value, class Op>
void sweep_strip_down(const Item* items, const Value* before_eights, Value* prefixes,
                      const Op& op) {
  Value pairs[4 * Width];
  Value quads[2 * Width];
  add_pairs(items, 4 * Width, pairs, op);
  add_pairs(pairs, 2 * Width, quads, op);
  Value before_quads[2 * Width];
  Value before_pairs[4 * Width];
  split_pairs(before_eights, quads, Width, before_quads, op);
  split_pairs(before_quads, pairs, 2 * Width, before_pairs, op);
  split_pairs(before_pairs, items, 4 * Width, prefixes, op);
}

}  // namespace foxgrid::detail::cpu
