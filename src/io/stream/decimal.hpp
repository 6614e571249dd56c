#pragma once

#include <optional>
#include <string_view>

namespace foxgrid::detail {

__extension__ using Int128 = __int128;

// The whole numbers next to a decimal one, exactly. They are equal if it is whole. Beyond any
// 64-bit integer they are merely far out.
struct WholeBounds {
  Int128 floor = 0;
  Int128 ceiling = 0;
};

// Empty for NaN, and for what to_real() does not read.
std::optional<WholeBounds> whole_bounds(std::string_view word);

}  // namespace foxgrid::detail
