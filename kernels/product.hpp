// What a matrix-vector kernel does with Ax while it is still in cache or in registers.
#pragma once

#include "kernels/exact_sum.hpp"
#include "kernels/iteration.hpp"
#include "kernels/leaves.hpp"
#include "kernels/views.hpp"

namespace foxgrid::detail {

// The diagonal matrices in a residual's two norms. An empty one is the identity.
template <class T>
struct Diagonals {
  DeviceSpan<const T> weights;         // rr = |weights r|^2
  DeviceSpan<const T> preconditioner;  // z = preconditioner r
};

// If not empty, only its running columns are touched.
using Gate = DeviceSpan<const Iteration>;

enum class Fusion {
  dot,          // y = Ax; sums[c] += other.y
  residual,     // y = other - Ax; sums[2c] += rr, sums[2c + 1] += rz
  compensated,  // y = Ax with each product and sum rounded; error = what the roundings lost
  update,       // y = base + omega preconditioner (other - Ax), where an empty vector is zero
};

// Each row is summed from zero in global column order, by fused multiply-add unless compensated.
template <class T>
struct Product {
  Fusion fusion = Fusion::dot;
  Leaves leaves;
  MatrixView<T> y;
  MatrixView<const T> other = {};
  MatrixView<T> error = {};
  Diagonals<T> diagonals = {};
  DeviceSpan<ExactSum> sums = {};
  Gate gate = {};
  MatrixView<const T> base = {};
  T omega = 1;
};

}  // namespace foxgrid::detail
