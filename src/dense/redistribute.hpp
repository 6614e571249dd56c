#pragma once

#include "dense/grid_matrix.hpp"

namespace foxgrid::detail {

// Collective. A copy of a matrix, or of its transpose, in any other layout and on any grid.
template <class T>
GridMatrix<T> redistributed(Runtime& runtime, GridView<const T> from, bool transposed,
                            const BlockCyclic& layout);

}  // namespace foxgrid::detail
