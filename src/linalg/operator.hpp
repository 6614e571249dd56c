#pragma once

#include <cstdint>

#include "kernels/vector/vector_kernels.hpp"
#include "linalg/vector.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

// A linear map on the device: a sparse or dense matrix, or a caller's function.
template <class T>
class Operator {
 public:
  Operator(Runtime& runtime, RowPartition rows, Margins margins = {})
      : runtime_(runtime),
        rows_(std::move(rows)),
        leaves_(leaves_of(rows_, runtime.comm().rank())),
        margins_(margins) {}
  virtual ~Operator() = default;

  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const RowPartition& rows() const { return rows_; }
  [[nodiscard]] Range own_rows() const { return rows_.of(runtime_.comm().rank()); }
  [[nodiscard]] Leaves leaves() const { return leaves_; }
  // What a vector needs around its rows to be multiplied.
  [[nodiscard]] Margins margins() const { return margins_; }

  // Zeros. An operand has the margins too.
  [[nodiscard]] Vector<T> make_vector(std::int64_t columns) const {
    return {runtime_, leaves_, columns};
  }
  [[nodiscard]] Vector<T> make_operand(std::int64_t columns) const {
    return {runtime_, leaves_, columns, margins_};
  }

  // This rank's part of what a product reads.
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
  // False if apply() waits for the device.
  [[nodiscard]] virtual bool capturable() const { return true; }
  [[nodiscard]] virtual bool has_entries() const { return true; }
  // Makes room for products with this many columns.
  virtual void reserve(std::int64_t columns) = 0;

  // Collective. Writes to the margins of x. The product's sums are this rank's part only.
  virtual void apply(MatrixView<T> x, const Product<T>& product, Stream& on) = 0;
  // Collective. The same, after a step that rewrites x.
  virtual void apply_after(DeferredStep& step, MatrixView<T> x, const Product<T>& product,
                           Stream& on) {
    step.run(on);
    apply(x, product, on);
  }

  // Collective. y = base + Ax
  void multiply(MatrixView<T> x, MatrixView<T> y, ActiveColumns active, Stream& on,
                MatrixView<const T> base = {}) {
    apply(x,
          {.fusion = Fusion::update,
           .leaves = leaves_,
           .y = y,
           .active = active,
           .base = base,
           .omega = -1},
          on);
  }
  // Collective. r = b - Ax
  void residual(MatrixView<const T> b, MatrixView<T> x, MatrixView<T> r, ActiveColumns active,
                Stream& on) {
    apply(x, {.fusion = Fusion::update, .leaves = leaves_, .y = r, .other = b, .active = active},
          on);
  }
  // Collective. y = Ax as plain arithmetic gives it, and `error` is what its roundings lost.
  void multiply_compensated(MatrixView<T> x, MatrixView<T> y, MatrixView<T> error, Stream& on) {
    apply(x, {.fusion = Fusion::compensated, .leaves = leaves_, .y = y, .error = error}, on);
  }
  // Collective. y = |A||x|, if the operator has entries.
  void multiply_magnitudes(MatrixView<T> x, MatrixView<T> y, Stream& on) {
    apply(x, {.fusion = Fusion::magnitudes, .leaves = leaves_, .y = y}, on);
  }

 private:
  Runtime& runtime_;
  RowPartition rows_;
  Leaves leaves_;
  Margins margins_;
};

template <class T>
VectorKernels<T>& vector_kernels(const Runtime& runtime) {
  return *runtime.device().kernels<T>().vector;
}

}  // namespace foxgrid::detail
