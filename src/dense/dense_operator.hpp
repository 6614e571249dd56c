// A dense system on the grid.
//
// Each rank has one block, made of whole leaves of rows and of columns. A process row's rows are
// split among its ranks for the vectors. A product sums each leaf of columns apart, and a row's
// owner adds those sums in order, so that its bits do not depend on the grid.
#pragma once

#include <memory>

#include "dense/grid_matrix.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "linalg/operator.hpp"

namespace foxgrid::detail {

// The layout that an operator needs, on the grid that `given` has.
BlockCyclic operator_layout(const BlockCyclic& given);

// How vectors are split for a matrix in that layout.
RowPartition vector_partition(const BlockCyclic& layout);

// Collective. `factor` times a matrix in that layout.
template <class T>
std::unique_ptr<Operator<T>> make_dense_operator(Runtime& runtime, GridView<const T> a, T factor,
                                                 DenseKernel kernel);

}  // namespace foxgrid::detail
