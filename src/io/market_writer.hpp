#pragma once

#include <string>

#include "dense/grid_matrix.hpp"

namespace foxgrid::detail {

// Collective. A Matrix Market array, with the fewest digits that read back exactly. It passes
// through rank 0 in windows of at most `window` values.
template <class T>
void write_matrix_market(Runtime& runtime, GridView<const T> matrix, const std::string& path,
                         std::int64_t window = std::int64_t{1} << 18);

}  // namespace foxgrid::detail
