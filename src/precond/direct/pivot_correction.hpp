// Undoes the replacement of small pivots, by the formula of Sherman, Morrison and Woodbury.
//
// The factor is that of B = A + U S V', with an entry of S for each replaced pivot. So A^-1 b is
// B^-1 (b + U z), where C z = V' B^-1 b and C = S^-1 - V' B^-1 U. C is small and dense, and may
// pivot anywhere. It is singular just as A is, and has the negative eigenvalues that B lacks.
#pragma once

#include <vector>

#include "linalg/vector.hpp"
#include "precond/direct/pivot_summary.hpp"
#include "precond/direct/triangular_solves.hpp"

namespace foxgrid::detail {

inline constexpr std::int64_t most_corrected_pivots = 4096;

template <class T>
class PivotCorrection {
 public:
  // Collective. It takes a solve for each replaced pivot, and corrects the summary too.
  PivotCorrection(Runtime& runtime, TriangularSolves<T>& solves, const RowPartition& rows,
                  const Equilibration& scaling, Pivoting pivoting, PivotSummary& summary);

  void reserve(std::int64_t columns);
  // Collective. x = A^-1 b, and they must not overlap.
  void solve(TriangularSolves<T>& solves, MatrixView<const T> b, MatrixView<T> x, Stream& on);

 private:
  // The columns of U or V that have their one entry on this rank.
  struct Selection {
    std::vector<std::int64_t> columns;
    Buffer<std::int32_t> rows;
    Buffer<T> entries;
  };

  // These take and give all rows of z, column after column.
  void add_u_times(const std::vector<T>& z, MatrixView<T> to, Stream& on);
  std::vector<T> v_transposed_times(MatrixView<const T> x, Stream& on);
  void solve_capacitance(T* z) const;

  Runtime& runtime_;
  FrontKernels<T>& kernels_;
  Leaves leaves_;
  std::int64_t order_;
  bool is_symmetric_;
  Selection u_;
  Selection v_;
  std::vector<T> capacitance_;  // C's factors
  std::vector<Pivot<T>> pivots_;
  Buffer<T> selected_;
};

}  // namespace foxgrid::detail
