#pragma once

#include <type_traits>

namespace foxgrid::detail {

// Picks between a library's twins, such as sgemm and dgemm.
template <class T>
constexpr auto by_precision([[maybe_unused]] auto for_float, [[maybe_unused]] auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

}  // namespace foxgrid::detail
