#pragma once

#include <vector>

#include "kernels/setup/small_cholesky.hpp"

namespace foxgrid::detail {

// A CholeskyView with memory of its own, on the host.
struct SmallCholesky {
  explicit SmallCholesky(std::int64_t order) : n(order), l(n * n), inverse(n * n) {}

  void factor(const double* a) { indefinite = !view().factor(a) || indefinite; }
  CholeskyView view() { return {n, l.data(), inverse.data()}; }

  std::int64_t n;
  std::vector<double> l;
  std::vector<double> inverse;
  bool indefinite = false;  // of any matrix so far
};

}  // namespace foxgrid::detail
