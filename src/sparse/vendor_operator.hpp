#pragma once

#include <memory>

#include "linalg/operator.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// A sparse matrix in the hands of a vendor's library. Its vectors need the margins of its Operator.
template <class T>
class VendorOperator {
 public:
  virtual ~VendorOperator() = default;

  [[nodiscard]] virtual std::int64_t bytes() const = 0;
  virtual void reserve(std::int64_t columns) = 0;
  // Collective. y = Ax in these columns, where y must be finite. Writes to the margins of x.
  virtual void apply(MatrixView<T> x, MatrixView<T> y, std::span<const std::int64_t> columns,
                     Stream& on) = 0;
};

// Collective. `factor` times the matrix, as CSR for the vendor's library. No row may be empty.
template <class T>
std::unique_ptr<VendorOperator<T>> make_vendor_operator(Runtime& runtime, const RowMatrix<T>& a,
                                                        T factor);

}  // namespace foxgrid::detail
