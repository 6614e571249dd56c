#pragma once

#include "dense/grid_matrix.hpp"
#include "foxgrid/gemm.hpp"

namespace foxgrid::detail {

// Collective. C = alpha op(A) op(B) + beta C, for operands of fitting sizes in any layouts.
template <class T>
void fox_multiply(Runtime& runtime, T alpha, GridView<const T> a, GridView<const T> b, T beta,
                  GridView<T> c, const GemmOptions& options);

}  // namespace foxgrid::detail
