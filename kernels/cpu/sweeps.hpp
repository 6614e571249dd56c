// The two sweeps of a scan over a whole subtree, level by level.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "kernels/cpu/workers.hpp"

// GCC unrolls a short loop before it vectorizes, and then leaves it scalar. This limits it.
#if defined(__CUDACC__) || defined(__clang__)
#define FOXGRID_KEEP_LOOP
#else
#define FOXGRID_KEEP_LOOP _Pragma("GCC unroll 4")
#endif

namespace foxgrid::detail::cpu {

// Returns the total of `count` items, a power of two. The level with w subtrees is left in
// nodes[w] to nodes[2w - 1], for all w below `count`.
template <class Item, class Value, class Op>
Value sweep_up(const Item* items, std::int64_t count, Value* nodes, const Op& op) {
  if (count == 1) return static_cast<Value>(items[0]);
  const auto add_pairs = [&](const auto* below, std::int64_t width) {
    for (std::int64_t i = 0; i < width; ++i)
      nodes[width + i] = op(static_cast<Value>(below[2 * i]), static_cast<Value>(below[2 * i + 1]));
  };
  add_pairs(items, count / 2);
  for (std::int64_t width = count / 4; width > 0; width /= 2) add_pairs(nodes + 2 * width, width);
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
  const auto split_pairs = [&](const auto* below, std::int64_t width, Value* to) {
    for (std::int64_t i = 0; i < width; ++i) {
      const Value above = levels[width + i];
      to[2 * i] = above;
      to[2 * i + 1] = op(above, static_cast<Value>(below[2 * i]));
    }
  };
  levels[1] = prefix;
  for (std::int64_t width = 1; width < count / 2; width *= 2)
    split_pairs(nodes + 2 * width, width, levels + 2 * width);
  split_pairs(items, count / 2, prefixes);
}

// Two levels of those sweeps, for `Count` subtrees of four. The items are dealt into four planes,
// by shuffles that know only their size. So the loops that call the operator have no shuffles, and
// any compiler vectorizes them.
template <class Item, class Value, std::int64_t Count>
class Fours {
 public:
  void deal(const MoveKernels& moves, const Item* items) {
    if constexpr (has_shuffles<Item>) {
      moves.deal[std::countr_zero(sizeof(Item))](items, Count, planes_);
    } else {
      for (std::int64_t i = 0; i < 4 * Count; ++i)
        std::memcpy(&planes_[i % 4][i / 4], items + i, sizeof(Item));
    }
  }

  template <class Op>
  void up(Value* __restrict totals, const Op op) const {
    FOXGRID_KEEP_LOOP
    for (std::int64_t i = 0; i < Count; ++i)
      totals[i] = op(op(at(0, i), at(1, i)), op(at(2, i), at(3, i)));
  }

  // From the prefixes before the subtrees, those before their items.
  template <class Op>
  void down(const MoveKernels& moves, const Value* __restrict before, Value* prefixes,
            const Op op) const {
    constexpr bool shuffles = has_shuffles<Value>;
    alignas(64) Value planes[4][shuffles ? Count : 1];
    const auto out = [&](int plane, std::int64_t i) -> Value& {
      return shuffles ? planes[plane][i] : prefixes[4 * i + plane];
    };
    FOXGRID_KEEP_LOOP
    for (std::int64_t i = 0; i < Count; ++i) {
      const Value middle = op(before[i], op(at(0, i), at(1, i)));
      out(0, i) = before[i];
      out(1, i) = op(before[i], at(0, i));
      out(2, i) = middle;
      out(3, i) = op(middle, at(2, i));
    }
    if constexpr (shuffles) moves.collect[std::countr_zero(sizeof(Value))](planes, Count, prefixes);
  }

 private:
  template <class T>
  static constexpr bool has_shuffles = std::has_single_bit(sizeof(T)) &&
                                       sizeof(T) <= 8 && Count * sizeof(T) % 64 == 0;

  [[nodiscard]] Value at(int plane, std::int64_t i) const {
    return static_cast<Value>(planes_[plane][i]);  // NOLINT(bugprone-signed-char-misuse): a number
  }

  alignas(64) Item planes_[4][Count];
};

}  // namespace foxgrid::detail::cpu

#undef FOXGRID_KEEP_LOOP
