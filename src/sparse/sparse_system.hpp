#pragma once

#include "solvers/operator.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

template <class T>
class SparseSystem final : public SystemMatrix<T> {
 public:
  // Borrows both.
  SparseSystem(Runtime& runtime, const RowMatrix<T>& a) : runtime_(runtime), a_(a) {}

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::sparse; }
  [[nodiscard]] const Split& rows() const override { return a_.split; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override { return a_; }
  [[nodiscard]] Survey<T> survey() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(std::span<const T> diagonal) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, const SymmetryCheck& symmetry,
                                                           Kernel kernel) const override;
  [[nodiscard]] std::unique_ptr<VendorOperator<T>> make_vendor_operator(T factor) const override;
  [[nodiscard]] GridMatrix<T> on_root(T factor) const override;

 private:
  Runtime& runtime_;
  const RowMatrix<T>& a_;
};

}  // namespace foxgrid::detail
