#pragma once

#include <cstdint>
#include <memory>

#include "kernels/device.hpp"
#include "kernels/vector/product.hpp"

namespace foxgrid::detail {

template <class V>
struct GemmCall;

// Values that a leaf of columns adds to each row of a product: one for each vector, and one
// more for its error where that is kept.
template <class T>
std::int64_t partial_planes(const Product<T>& product) {
  return product.y.cols() * (product.fusion == Fusion::compensated ? 2 : 1);
}

// How a GPU shares out a product: a thread for each row, the same with x staged through shared
// memory, or a warp for each row. The CPU has one kernel, with the bits of the first two.
enum class DenseKernel { row, shared, warp };

// No output may overlap an input.
template <class T>
class DenseKernels {
 public:
  virtual ~DenseKernels() = default;

  // to(i, j) = from(rows[i], cols[j])
  virtual void gather(MatrixView<const T> from, const Indices& rows, const Indices& cols,
                      MatrixView<T> to, Stream& on) = 0;
  // to(rows[i], cols[j]) = from(i, j), or from(j, i) if transposed
  virtual void scatter(MatrixView<const T> from, bool transposed, const Indices& rows,
                       const Indices& cols, MatrixView<T> to, Stream& on) = 0;

  // Allocates the workspace of multiply, and may fail. After this, multiply allocates nothing.
  virtual void prepare_gemm(Stream& on) = 0;
  // A matrix product with the same bits on any device, threads and instruction set. Each entry
  // starts as beta * c, or +0 if beta = 0, and then takes c = fma(alpha * a_ik, b_kj, c) for
  // ascending k. So a product may be cut along m and n, and along k into consecutive panels of
  // which the later ones have beta = 1. With alpha = 0, a and b are not read. Any size may be zero.
  virtual void multiply(const GemmCall<T>& call, Stream& on) = 0;

  // Lays out factor * block for partial_products, with zero rows up to a multiple of leaf_unit.
  virtual std::unique_ptr<DeviceMatrix> build(MatrixView<const T> block, T factor,
                                              DenseKernel kernel, Stream& on) = 0;

  // Multiplies some padded rows by x, keeping each leaf of `leaf_columns` columns apart. Column
  // leaf * partial_planes + plane of `partials` gets its sums; the errors are the later planes.
  virtual void partial_products(const DeviceMatrix& a, Range rows, std::int64_t leaf_columns,
                                MatrixView<const T> x, const Product<T>& product,
                                MatrixView<T> partials, Stream& on) = 0;
  // Completes the product from the partials of all leaves of columns, added in order.
  virtual void add_partials(MatrixView<const T> partials, const Product<T>& product,
                            Stream& on) = 0;
};

}  // namespace foxgrid::detail
