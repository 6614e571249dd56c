#pragma once

#include <memory>

#include "linalg/operator.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

template <class T>
struct DeviceRows;

struct SparseLayoutOptions {
  bool exactly_symmetric = false;
  bool updatable = false;  // which costs 8 bytes a row on the CPU, and a CSR copy on a GPU
};

// A sparse matrix in the device's compressed layout. The interior leaves, which neither need ghosts
// nor supply them, are multiplied while those are under way.
template <class T>
class SparseOperator final : public Operator<T> {
 public:
  // Collective. `factor` times the matrix, which it does not keep.
  SparseOperator(Runtime& runtime, const DeviceRows<T>& a, T factor = 1,
                 SparseLayoutOptions options = {});

  // Whether set_values() will do for such values.
  [[nodiscard]] bool takes_values(bool exactly_symmetric) const {
    return options_.updatable && (exactly_symmetric || !options_.exactly_symmetric);
  }
  // Writes `factor` times them over the old ones.
  void set_values(std::span<const T> values, T factor) {
    kernels_.set_values(*matrix_, values, factor, this->runtime().compute());
  }
  void set_values(DeviceSpan<const T> values) {
    kernels_.set_values_from_device(*matrix_, values, this->runtime().compute());
  }

  [[nodiscard]] std::int64_t bytes() const override { return matrix_->bytes(); }
  void reserve(std::int64_t columns) override { halo_.reserve(columns); }
  void apply(MatrixView<T> x, const Product<T>& product, Stream& on) override;
  void apply_after(DeferredStep& step, MatrixView<T> x, const Product<T>& product,
                   Stream& on) override;

 private:
  SparseKernels<T>& kernels_;
  SparseLayoutOptions options_;
  Halo<T> halo_;
  Range interior_;
  Range boundary_;
  std::unique_ptr<DeviceMatrix> matrix_;
};

// Collective. `factor` times the matrix, rounded to T.
template <class T, class Given>
std::unique_ptr<Operator<T>> make_sparse_operator(Runtime& runtime, const RowMatrix<Given>& a,
                                                  std::type_identity_t<Given> factor = 1,
                                                  SparseLayoutOptions options = {});

}  // namespace foxgrid::detail
