#pragma once

#include <optional>

#include "dense/grid_matrix.hpp"
#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

template <class T>
class DenseSystem final : public SystemMatrix<T> {
 public:
  // Collective. Borrows both.
  DenseSystem(Runtime& runtime, GridView<const T> a);

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::dense; }
  [[nodiscard]] const RowPartition& rows() const override { return partition_; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override;
  [[nodiscard]] RowStatistics<T> row_statistics() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(const RowStatistics<T>& statistics,
                                             bool finds_first) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, SparseLayoutOptions layout,
                                                           Kernel kernel) const override;
  [[nodiscard]] std::unique_ptr<SystemMatrix<T>> dense_copy() const override;
  [[nodiscard]] GridMatrix<T> on_root(T factor) const override;

 private:
  Runtime& runtime_;
  std::optional<GridMatrix<T>> copy_;  // if the matrix came in another layout
  GridView<const T> a_;                // in the operator's layout
  RowPartition partition_;
  mutable std::optional<RowMatrix<T>> sparse_rows_;  // made when first asked for
};

}  // namespace foxgrid::detail
