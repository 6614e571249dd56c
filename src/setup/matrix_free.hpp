// A matrix that is known only by the caller's product.
#pragma once

#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

template <class T>
class MatrixFreeSystem final : public SystemMatrix<T> {
 public:
  // Collective. Borrows all three, and refuses the options that need entries. Those of the
  // preconditioner are not its affair if that `is_supplied`.
  MatrixFreeSystem(Runtime& runtime, const MatrixFree<T>& a, const SolverOptions& options,
                   bool is_supplied);

  // With the preconditioner chosen.
  [[nodiscard]] const SolverOptions& options() const { return options_; }

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::matrix_free; }
  [[nodiscard]] const RowPartition& rows() const override { return rows_; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override;
  [[nodiscard]] RowStatistics<T> row_statistics() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(const RowStatistics<T>& statistics,
                                             bool finds_first) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, SparseLayoutOptions layout,
                                                           Kernel kernel) const override;

 private:
  Runtime& runtime_;
  const MatrixFree<T>& a_;
  SolverOptions options_;
  RowPartition rows_;
  bool has_diagonal_;
};

}  // namespace foxgrid::detail
