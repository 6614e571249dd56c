// What a scan or a partition should give, by the standard library or by plain recursion.
#pragma once

#include <algorithm>
#include <iterator>
#include <numeric>

#include "gpu/kernels/rig.hpp"

namespace foxgrid::test {

template <class Make>
auto generate(std::int64_t count, const Make& make) {
  std::vector<decltype(make(0))> items(count);
  for (std::int64_t i = 0; i < count; ++i) items[i] = make(i);
  return items;
}

template <class Item, class Value, class Op>
ScanModel serial_model(const std::vector<Item>& items, Value initial, const Op& op) {
  std::vector<Value> prefixes(items.size() + 1, initial);
  std::inclusive_scan(items.begin(), items.end(), prefixes.begin() + 1, op, initial);
  return {as_bytes(items), as_bytes(prefixes), alignof(Item), alignof(Value)};
}

template <class Value, class Op>
Value subtree(const Value* items, std::int64_t count, const Op& op) {
  if (count == 1) return *items;
  return op(subtree(items, count / 2, op), subtree(items + count / 2, count / 2, op));
}

// The association of scan_carry.hpp.
template <class Value, class Op>
ScanModel tree_model(const std::vector<Value>& items, Value initial, const Op& op) {
  std::vector<Value> prefixes(items.size() + 1, initial);
  for (std::int64_t i = 1; i <= std::ssize(items); ++i) {
    const std::int64_t last = i & -i;
    prefixes[i] = op(prefixes[i - last], subtree(&items[i - last], last, op));
  }
  return {as_bytes(items), as_bytes(prefixes), alignof(Value), alignof(Value)};
}

// Whether item i is chosen. Stretches of `tile` items, which straddle the tiles, have all, none,
// few and half of theirs chosen. The first is long enough to cover a tile.
inline bool is_chosen(std::int64_t i, std::int64_t tile) {
  constexpr std::array<std::uint64_t, 5> percent = {50, 3, 97, 0, 100};
  const std::int64_t start = tile + tile / 3;
  return i < start || bits_at(i) % 100 < percent[(i - start) / tile % percent.size()];
}

template <class Item, class First, class Second>
PartitionModel three_way_model(const std::vector<Item>& items, First first, Second second) {
  const auto groups = [=](std::int64_t count) {
    std::vector<Item> all(items.begin(), items.begin() + count);
    const auto middle = std::stable_partition(all.begin(), all.end(), first);
    const auto last = std::stable_partition(middle, all.end(), second);
    return Groups{as_bytes<Item>({all.begin(), middle}), as_bytes<Item>({middle, last}),
                  as_bytes<Item>({last, all.end()})};
  };
  return {as_bytes(items), {}, alignof(Item), groups};
}

template <class Item, class Test>
PartitionModel if_model(const std::vector<Item>& items, Test test) {
  const auto groups = [=](std::int64_t count) {
    std::vector<Item> yes(count);
    std::vector<Item> no(count);
    const auto ends =
        std::partition_copy(items.begin(), items.begin() + count, yes.begin(), no.begin(), test);
    yes.erase(ends.first, yes.end());
    no.erase(ends.second, no.end());
    return Groups{as_bytes(yes), as_bytes(no), {}};
  };
  return {as_bytes(items), {}, alignof(Item), groups};
}

template <class Item>
PartitionModel flagged_model(const std::vector<Item>& items, std::int64_t tile) {
  const Bytes flags = generate(std::ssize(items), [&](std::int64_t i) {
    return static_cast<std::byte>(is_chosen(i, tile) ? 1 + bits_at(i, 7) % 255 : 0);
  });
  const auto groups = [=](std::int64_t count) {
    std::array<std::vector<Item>, 2> by_flag;
    for (std::int64_t i = 0; i < count; ++i) by_flag[flags[i] == std::byte{0}].push_back(items[i]);
    return Groups{as_bytes(by_flag[0]), as_bytes(by_flag[1]), {}};
  };
  return {as_bytes(items), flags, alignof(Item), groups};
}

template <class Item, class Equal>
PartitionModel unique_model(const std::vector<Item>& items, Equal equal) {
  const auto groups = [=](std::int64_t count) {
    std::vector<Item> all(items.begin(), items.begin() + count);
    all.erase(std::unique(all.begin(), all.end(), equal), all.end());
    return Groups{as_bytes(all), {}, {}};
  };
  return {as_bytes(items), {}, alignof(Item), groups};
}

// Each chosen item starts a run of equal ones.
template <class Make>
auto generate_runs(std::int64_t count, std::int64_t tile, const Make& make) {
  std::int64_t run = 0;
  return generate(count, [&](std::int64_t i) { return make(is_chosen(i, tile) ? ++run : run); });
}

}  // namespace foxgrid::test
