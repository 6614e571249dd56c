#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a / b + (a % b > 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

// The indices from `first` up to, but not including, `last`.
struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] constexpr std::int64_t size() const { return last - first; }
  [[nodiscard]] constexpr bool empty() const { return last == first; }
  [[nodiscard]] constexpr bool contains(std::int64_t i) const { return i >= first && i < last; }
};

constexpr Range overlap(Range a, Range b) {
  const std::int64_t first = std::max(a.first, b.first);
  return {first, std::max(first, std::min(a.last, b.last))};
}

// Share `part` of `count` items. The shares differ by at most one item.
constexpr Range even_share(std::int64_t count, std::int64_t part, std::int64_t parts) {
  const auto start = [&](std::int64_t p) { return count / parts * p + std::min(p, count % parts); };
  return {start(part), start(part + 1)};
}

// A bijection that spreads each input bit over the whole word (SplitMix64's constants).
FOXGRID_HOST_DEVICE constexpr std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

constexpr std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b) {
  return scramble(scramble(a) ^ b);
}

}  // namespace foxgrid::detail
