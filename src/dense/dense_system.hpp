#pragma once

#include <optional>

#include "dense/grid_matrix.hpp"
#include "solvers/operator.hpp"

namespace foxgrid::detail {

template <class T>
class DenseSystem final : public SystemMatrix<T> {
 public:
  // Collective. Borrows both.
  DenseSystem(Runtime& runtime, GridView<const T> a);

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::dense; }
  [[nodiscard]] const Split& rows() const override { return split_; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override;
  [[nodiscard]] Survey<T> survey() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(std::span<const T> diagonal) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, const SymmetryCheck& symmetry,
                                                           Kernel kernel) const override;
  [[nodiscard]] GridMatrix<T> on_root(T factor) const override;

 private:
  Runtime& runtime_;
  std::optional<GridMatrix<T>> copy_;  // if the matrix came in another layout
  GridView<const T> a_;                // in the operator's layout
  Split split_;
  mutable std::optional<RowMatrix<T>> sparse_rows_;  // made when first asked for
};

}  // namespace foxgrid::detail
