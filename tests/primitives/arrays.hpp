// Arrays that every rank knows in full.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "support/helpers.hpp"

namespace foxgrid::test {

// An item of any size, with no alignment.
template <int Size>
struct Blob {
  std::array<std::uint8_t, Size> bytes;
  bool operator==(const Blob&) const = default;
};

// Random bits, in runs of up to `run` equal items.
template <class T>
std::vector<T> random_items(std::int64_t count, std::int64_t seed, std::uint64_t run = 1) {
  std::vector<T> items(count);
  std::uint64_t key = detail::scramble(seed);
  for (std::int64_t i = 0; i < count; ++i) {
    if (detail::hash_pair(seed, i) % run == 0) key = detail::scramble(key);
    const std::array<std::uint64_t, 4> words{key, ~key, 3 * key, 5 * key};
    std::memcpy(&items[i], words.data(), sizeof(T));
  }
  return items;
}

// Uneven, and with empty ranks, differently for each seed.
inline detail::Range random_share(const Context& context, std::int64_t count, std::int64_t seed) {
  std::vector<std::int64_t> cuts{0, count};
  for (int rank = 1; rank < context.ranks(); ++rank) {
    const std::uint64_t bits = detail::hash_pair(seed, rank);
    cuts.push_back(bits % 4 == 0 ? cuts.back()
                                 : static_cast<std::int64_t>((bits >> 2U) % (count + 1)));
  }
  std::sort(cuts.begin(), cuts.end());
  return {cuts[context.rank()], cuts[context.rank() + 1]};
}

template <class T>
std::vector<T> slice(const std::vector<T>& all, detail::Range range) {
  return {all.begin() + range.first, all.begin() + range.last};
}

// One below, at, and one above each of these.
inline std::vector<std::int64_t> lengths_around(std::initializer_list<std::int64_t> borders) {
  std::vector<std::int64_t> lengths;
  for (const std::int64_t border : borders)
    lengths.insert(lengths.end(), {border - 1, border, border + 1});
  return lengths;
}

}  // namespace foxgrid::test
