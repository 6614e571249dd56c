// Gauss-Seidel, SOR and SSOR. With A = L + D + U in the order of the sweep, a sweep adds
// (D/w + L)^-1 r to x.
#pragma once

#include <memory>

#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

struct SweepOptions {
  double omega = 1;
  bool and_back = false;       // a backward sweep follows, as in SSOR
  bool natural_order = false;  // and not by colours
};

template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_sweeps(const SweepOptions& options);

}  // namespace foxgrid::detail
