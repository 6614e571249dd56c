#pragma once

#include <algorithm>

#include "kernels/base/integers.hpp"

namespace foxgrid::detail {

// Share `part` of `count` items, by weight. `before` has the sum of the weights before each item,
// and then of all.
inline Range weighted_share(const std::int64_t* before, std::int64_t count, int part, int parts) {
  const auto start = [&](int of) -> std::int64_t {
    if (of == parts) return count;
    const std::int64_t wanted = even_share(before[count], of, parts).first;
    return std::lower_bound(before, before + count, wanted) - before;
  };
  return {start(part), start(part + 1)};
}

}  // namespace foxgrid::detail
