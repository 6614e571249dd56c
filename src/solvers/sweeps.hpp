// Gauss-Seidel, SOR and SSOR. With A = L + D + U in the order of the sweep, a sweep adds
// (D/w + L)^-1 r to x.
#pragma once

#include <memory>

#include "solvers/inverse.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

struct SweepOptions {
  double omega = 1;
  bool and_back = false;       // a backward sweep follows, as in SSOR
  bool natural_order = false;  // and not by colours
  bool exactly_symmetric = false;
};

// Collective. For `factor` times the matrix.
template <class T>
std::unique_ptr<Inverse<T>> make_sweeps(Runtime& runtime, const RowMatrix<T>& a, T factor,
                                        const SweepOptions& options);

}  // namespace foxgrid::detail
