// Turns the rows of a slice into its lines: line k holds item k of every row.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "kernels/base/integers.hpp"
#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {

// Vectors of 128 bits, which every CPU has. Memory limits the speed, so wider ones gain little.
template <class V>
struct Vector128 {
  using Type [[gnu::vector_size(16)]] = V;
  static constexpr int lanes = 16 / sizeof(V);
};

template <class Vec, int Lanes>
[[gnu::always_inline]] inline void transpose_tile(Vec (&v)[Lanes]) {
  if constexpr (Lanes == 2) {
    const Vec first{v[0][0], v[1][0]};
    v[1] = Vec{v[0][1], v[1][1]};
    v[0] = first;
  } else {
    const auto low = [](Vec a, Vec b) { return Vec{a[0], b[0], a[1], b[1]}; };
    const auto high = [](Vec a, Vec b) { return Vec{a[2], b[2], a[3], b[3]}; };
    const Vec t[4]{low(v[0], v[2]), low(v[1], v[3]), high(v[0], v[2]), high(v[1], v[3])};
    v[0] = low(t[0], t[1]);
    v[1] = high(t[0], t[1]);
    v[2] = low(t[2], t[3]);
    v[3] = high(t[2], t[3]);
  }
}

// Writes `count` lines of convert(item), with `padding` where a row has ended. The rows are ranges
// of `list`. Each call of next_line() says where a line goes, or gives null to leave it out.
template <class V, std::size_t Height, class Convert, class NextLine>
void interleave(std::span<const V> list, const std::array<Range, Height>& rows, std::int64_t count,
                V padding, const Convert& convert, NextLine next_line) {
  using Vec = typename Vector128<V>::Type;
  using Words = Vector128<std::int32_t>::Type;
  constexpr int lanes = Vector128<V>::lanes;
  constexpr std::size_t words = sizeof(V) / 4;
  std::array<std::int32_t, Height * words> lengths;
  std::int64_t last_start = 0;
  for (std::size_t row = 0; row < Height; ++row) {
    std::fill_n(&lengths[row * words], words, static_cast<std::int32_t>(rows[row].size()));
    last_start = std::max(last_start, rows[row].first);
  }

  // Tiles read past the end of a row, which the end of the list does not allow.
  const std::int64_t in_tiles = std::min(count, (std::ssize(list) - last_start) / lanes * lanes);
  const auto paddings = reinterpret_cast<Words>(Vec{} + padding);
  std::array<V, Height> unused;
  for (std::int64_t k = 0; k < in_tiles; k += lanes) {
    V* lines[lanes];
    bool is_wanted = false;
    for (int j = 0; j < lanes; ++j) {
      V* const line = k + j < count ? next_line() : nullptr;
      is_wanted = is_wanted || line != nullptr;
      lines[j] = line != nullptr ? line : unused.data();
    }
    if (!is_wanted) continue;
    for (std::size_t row = 0; row < Height; row += lanes) {
      Vec tile[lanes];
      for (int j = 0; j < lanes; ++j) std::memcpy(&tile[j], &list[rows[row + j].first + k], 16);
      transpose_tile(tile);
      Words left;
      std::memcpy(&left, &lengths[row * words], 16);
      left -= static_cast<std::int32_t>(k);
      for (int j = 0; j < lanes; ++j) {
        const Words items = left > j ? reinterpret_cast<Words>(convert(tile[j])) : paddings;
        std::memcpy(lines[j] + row, &items, 16);
      }
    }
  }
  for (std::int64_t k = in_tiles; k < count; ++k) {
    V* const line = next_line();
    for (std::size_t row = 0; line != nullptr && row < Height; ++row)
      line[row] = k < rows[row].size() ? convert(list[rows[row].first + k]) : padding;
  }
}

// Asks for the items after a leaf's, a part with each of its slices. Sorted rows are read in an
// order that the processor cannot foresee.
template <class V>
class NextLeaf {
 public:
  NextLeaf() = default;
  NextLeaf(std::span<const V> list, Range own, std::int64_t slices)
      : next_(list.data() + own.last),
        part_(std::min({own.size(), std::ssize(list) - own.last, most}) / slices) {}

  void prefetch_part() {
    prefetch_lines(next_, part_ * std::int64_t{sizeof(V)});
    next_ += part_;
  }

 private:
  static constexpr std::int64_t most = (256 << 10) / sizeof(V);

  const V* next_ = nullptr;
  std::int64_t part_ = 0;
};

}  // namespace foxgrid::detail::cpu
