#pragma once

#include <string>

#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail {

// A TEST, such as "gt:2.5" or "finite", for items of a type. Integers are compared with the exact
// constant, and floats with the nearest of their type, as NumPy does. All ranks must ask together.
Interval interval_for(const std::string& test, ItemType type);

}  // namespace foxgrid::detail
