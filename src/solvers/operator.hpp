// What the solvers need of a matrix, sparse or dense.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dense/grid_matrix.hpp"
#include "foxgrid/solver.hpp"
#include "kernels/vector_kernels.hpp"
#include "mpi/halo.hpp"
#include "mpi/split.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// A matrix on the device, ready to multiply.
template <class T>
class Operator {
 public:
  virtual ~Operator() = default;

  // What a vector needs around its rows to be multiplied.
  [[nodiscard]] virtual Margins margins() const = 0;
  // This rank's part of what a product reads.
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
  // False if apply() waits for the device.
  [[nodiscard]] virtual bool capturable() const { return true; }
  // Makes room for products with this many columns.
  virtual void reserve(std::int64_t columns) = 0;
  // Collective. Writes to the margins of x. The product's sums are this rank's part only.
  virtual void apply(MatrixView<T> x, const Product<T>& product, Stream& on) = 0;
  // Collective. CG's step to its next direction, and the product with that.
  virtual void turn_and_apply(VectorKernels<T>& vectors, const CgView<T>& cg,
                              const Product<T>& product, Stream& on) {
    vectors.cg_direction(cg, on);
    apply(cg.p, product, on);
  }
};

// The same matrix in the hands of a vendor's library. Its vectors need the Operator's margins.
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

// Of this rank's rows.
template <class T>
struct Survey {
  std::vector<T> diagonal;
  std::vector<T> largest_other;  // the largest magnitude beside the diagonal
  std::int64_t below = 0;        // nonzeros below the diagonal, in any share among the ranks
  std::int64_t above = 0;
};

// Entries (row, col) and (col, row) differ, and row < col.
struct Asymmetry {
  std::int64_t row = 0;
  std::int64_t col = 0;
  double upper = 0;
  double lower = 0;
};

// Of the pairs that one rank looked at.
struct SymmetryCheck {
  std::optional<Asymmetry> first;
  bool exact = true;  // whether none differs even by rounding
};

// One block of n x n, which falls to rank 0 of the grid.
inline BlockCyclic root_layout(BlockCyclic layout) {
  layout.rows.block = layout.cols.block = std::max<std::int64_t>(1, layout.rows.size);
  return layout;
}

enum class MatrixKind { sparse, dense, matrix_free };

// A square matrix as it was given. All calls but the first three are collective.
template <class T>
class SystemMatrix {
 public:
  virtual ~SystemMatrix() = default;

  [[nodiscard]] virtual MatrixKind kind() const = 0;
  [[nodiscard]] bool is_sparse() const { return kind() == MatrixKind::sparse; }
  // How vectors are split. It cuts between leaves, unless there is no matrix.
  [[nodiscard]] virtual const Split& rows() const = 0;
  // The matrix as sparse rows in that split. It lives as long as this object.
  [[nodiscard]] virtual const RowMatrix<T>& sparse_rows() const = 0;
  // Refuses NaN and Inf.
  [[nodiscard]] virtual Survey<T> survey() const = 0;
  [[nodiscard]] virtual SymmetryCheck check_symmetry(std::span<const T> diagonal) const = 0;

  // These give `factor` times the matrix, and keep no reference to this object.
  [[nodiscard]] virtual std::unique_ptr<Operator<T>> make_operator(T factor,
                                                                   const SymmetryCheck& symmetry,
                                                                   Kernel kernel) const = 0;
  // Null unless the matrix is sparse.
  [[nodiscard]] virtual std::unique_ptr<VendorOperator<T>> make_vendor_operator(
      T /*factor*/) const {
    return nullptr;
  }
  // Dense, and all on rank 0.
  [[nodiscard]] virtual GridMatrix<T> on_root(T factor) const = 0;
};

}  // namespace foxgrid::detail
