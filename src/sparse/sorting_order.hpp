#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace foxgrid::detail {

// The places of some keys, from the lowest key to the highest, and with equal ones in order. A
// short list, such as a row's, is ranked by counting, which has no branch to mispredict.
inline void sorting_order(std::span<const std::int32_t> keys, std::vector<std::int32_t>& order) {
  constexpr std::size_t most_counted = 128;
  order.resize(keys.size());
  if (keys.size() > most_counted) {
    std::iota(order.begin(), order.end(), 0);
    return std::stable_sort(order.begin(), order.end(),
                            [&](auto a, auto b) { return keys[a] < keys[b]; });
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::int32_t below = 0;
    const std::int32_t own = keys[i];
    for (std::int32_t k = 0; k < static_cast<std::int32_t>(keys.size()); ++k)
      below += keys[k] < own + (k < static_cast<std::int32_t>(i) ? 1 : 0) ? 1 : 0;
    order[below] = static_cast<std::int32_t>(i);
  }
}

}  // namespace foxgrid::detail
