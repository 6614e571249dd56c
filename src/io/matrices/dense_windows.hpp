// A dense matrix in the order of a file, a bounded window at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "dense/grid_matrix.hpp"

namespace foxgrid::detail {

enum class ValueOrder { by_rows, by_columns };

// Gets consecutive values, and the position of the first. It may communicate.
using WindowBody = std::function<void(std::int64_t first, std::span<const double> values)>;

// Collective. In each round the ranks get the next windows of at most `window` values, in their
// order, and all call `body`, at the end perhaps with no values.
template <class T>
void for_each_window(Runtime& runtime, GridView<const T> matrix, ValueOrder order,
                     std::int64_t window, const WindowBody& body);

}  // namespace foxgrid::detail
