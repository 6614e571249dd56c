// What a matrix-vector kernel does with Ax while it is still in cache or in registers.
#pragma once

#include "kernels/base/exact_sum.hpp"
#include "kernels/base/leaves.hpp"
#include "kernels/base/views.hpp"
#include "kernels/vector/iteration.hpp"

namespace foxgrid::detail {

// The diagonal matrices in a residual's two norms. An empty one is the identity.
template <class T>
struct Diagonals {
  DeviceSpan<const T> weights;         // rr = |weights r|^2
  DeviceSpan<const T> preconditioner;  // z = preconditioner r
};

// If not empty, only its running columns are touched.
using ActiveColumns = DeviceSpan<const Iteration>;

enum class Fusion {
  dot,          // y = Ax; sums[c] += other.y
  residual,     // y = other - Ax; sums[2c] += rr, sums[2c + 1] += rz
  compensated,  // y = Ax with each product and sum rounded; error = what the roundings lost
  update,       // y = base + omega preconditioner (other - Ax), where an empty vector is zero
  magnitudes,   // y = |A||x|
};

// How a row's terms are added up.
enum class Summation { plain, compensated, magnitudes };

FOXGRID_HOST_DEVICE constexpr Summation summation_of(Fusion fusion) {
  if (fusion == Fusion::compensated) return Summation::compensated;
  return fusion == Fusion::magnitudes ? Summation::magnitudes : Summation::plain;
}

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
  ActiveColumns active = {};
  MatrixView<const T> base = {};
  T omega = 1;
};

}  // namespace foxgrid::detail
