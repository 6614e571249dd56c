// A matrix that is known only by the caller's product.
#pragma once

#include "solvers/operator.hpp"

namespace foxgrid::detail {

template <class T>
class MatrixFreeSystem final : public SystemMatrix<T> {
 public:
  // Collective. Borrows all three, and refuses the options that need entries.
  MatrixFreeSystem(Runtime& runtime, const MatrixFree<T>& a, const SolverOptions& options);

  // With the preconditioner chosen.
  [[nodiscard]] const SolverOptions& options() const { return options_; }

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::matrix_free; }
  [[nodiscard]] const Split& rows() const override { return rows_; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override;
  [[nodiscard]] Survey<T> survey() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(std::span<const T> diagonal) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, const SymmetryCheck& symmetry,
                                                           Kernel kernel) const override;
  [[nodiscard]] GridMatrix<T> on_root(T factor) const override;

 private:
  Runtime& runtime_;
  const MatrixFree<T>& a_;
  SolverOptions options_;
  Split rows_;
  bool has_diagonal_;
};

}  // namespace foxgrid::detail
