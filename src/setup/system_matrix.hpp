// A system's matrix as it was given: sparse, dense, or known only by its product.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "precond/matrix_preconditioner.hpp"
#include "sparse/owned_rows.hpp"
#include "sparse/sparse_operator.hpp"
#include "sparse/vendor_operator.hpp"

namespace foxgrid::detail {

template <class T>
using BitsOf = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;

// Of this rank's rows. The counts and the hashes add up over the ranks, in any share.
template <class T>
struct RowStatistics {
  std::vector<T> diagonal;
  std::vector<T> largest_other;  // the largest magnitude beside the diagonal
  std::int64_t below = 0;        // nonzeros below the diagonal
  std::int64_t above = 0;
  // Checkpoints hold it: the sum of hash_pair(row, the sum of the bits of its values).
  std::uint64_t checksum = 0;
  // Of a sparse matrix: a sum of hashes, in which those of an entry and an equal mirror cancel.
  std::uint64_t asymmetry = 0;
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

template <class T>
class SystemMatrix : public MatrixEntries<T> {
 public:
  // Of a matrix that can take new values.
  [[nodiscard]] virtual std::optional<std::uint64_t> pattern_hash() const { return {}; }
  // Null if the caller's ranks have consecutive rows.
  [[nodiscard]] virtual std::shared_ptr<const OwnedRows> owned_rows() const { return nullptr; }

  // The rest is collective. This one refuses NaN and Inf.
  [[nodiscard]] virtual RowStatistics<T> row_statistics() const = 0;
  // Without `finds_first`, any pair that differs will do.
  [[nodiscard]] virtual SymmetryCheck check_symmetry(const RowStatistics<T>& statistics,
                                                     bool finds_first) const = 0;

  // These give `factor` times the matrix, and keep no reference to this object.
  [[nodiscard]] virtual std::unique_ptr<Operator<T>> make_operator(T factor,
                                                                   SparseLayoutOptions layout,
                                                                   Kernel kernel) const = 0;
  // Null unless the matrix is dense. The copy borrows nothing.
  [[nodiscard]] virtual std::unique_ptr<SystemMatrix> dense_copy() const { return nullptr; }
  // Null unless the matrix is sparse.
  [[nodiscard]] virtual std::unique_ptr<VendorOperator<T>> make_vendor_operator(
      T /*factor*/) const {
    return nullptr;
  }
};

// One block of n x n, which falls to rank 0 of the grid.
inline BlockCyclic root_layout(BlockCyclic layout) {
  layout.rows.block = layout.cols.block = std::max<std::int64_t>(1, layout.rows.size);
  return layout;
}

}  // namespace foxgrid::detail
