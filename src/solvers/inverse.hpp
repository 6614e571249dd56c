#pragma once

#include <cstdint>

#include "kernels/vector_kernels.hpp"
#include "solvers/operator.hpp"
#include "solvers/vectors.hpp"

namespace foxgrid::detail {

// M^-1, for an M that is near the matrix: a preconditioner, or a stationary method's splitting.
template <class T>
class Inverse {
 public:
  virtual ~Inverse() = default;

  // Makes fresh room for vectors with this many columns.
  virtual void reserve(std::int64_t columns) = 0;
  // Collective. z = M^-1 r, in the running columns. Neither needs margins.
  virtual void apply(MatrixView<const T> r, MatrixView<T> z, Gate gate, Stream& on) = 0;
};

// y = base + Ax
template <class T>
Product<T> plain_product(Leaves leaves, MatrixView<T> y, Gate gate, MatrixView<const T> base = {}) {
  return {
      .fusion = Fusion::update, .leaves = leaves, .y = y, .gate = gate, .base = base, .omega = -1};
}

}  // namespace foxgrid::detail
