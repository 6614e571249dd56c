// Cholesky's factor of a small dense matrix, in one fixed order of operations, which no LAPACK
// promises.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

// A = L L', in borrowed memory. An unknown whose pivot is lost in rounding is left out: its column
// of L and its row of the inverse are zero. So a singular A gets a generalised inverse.
struct CholeskyView {
  std::int64_t n;
  double* l;  // both row-major
  double* inverse;

  // Reads the lower triangle of a row-major matrix, and returns false if that is indefinite.
  FOXGRID_HOST_DEVICE bool factor(const double* a) const {
    constexpr double lost = 1e-13;
    constexpr double clearly_negative = -1e-6;
    for (std::int64_t e = 0; e < n * n; ++e) l[e] = inverse[e] = 0;
    bool is_indefinite = false;
    for (std::int64_t i = 0; i < n; ++i) {
      double* row = l + i * n;
      double pivot = 0;
      for (std::int64_t j = 0; j <= i; ++j) {
        pivot = a[i * n + j];
        for (std::int64_t k = 0; k < j; ++k) pivot -= row[k] * l[j * n + k];
        if (l[j * n + j] > 0) row[j] = pivot / l[j * n + j];
      }
      const double diagonal = std::fabs(a[i * n + i]);
      is_indefinite = is_indefinite || pivot < clearly_negative * diagonal;
      double* inverse_row = inverse + i * n;
      motion(i, inverse_row);
      // The pivot is that motion's energy, and carries the rounding of all the terms in it.
      double terms = 0;
      for (std::int64_t j = 0; j <= i; ++j)
        terms += inverse_row[j] * inverse_row[j] * std::fabs(a[j * n + j]);
      const bool is_kept =
          pivot > lost * static_cast<double>(n) * diagonal && pivot > lost / 8 * terms;
      if (is_kept) row[i] = std::sqrt(pivot);
      for (std::int64_t j = 0; j <= i; ++j) inverse_row[j] = is_kept ? inverse_row[j] / row[i] : 0;
    }
    return !is_indefinite;
  }

  // Adds the motion of least energy that is 1 at unknown i, and zero at the later ones, to z. It is
  // a null vector if that unknown was left out.
  FOXGRID_HOST_DEVICE void motion(std::int64_t i, double* z) const {
    z[i] += 1;
    for (std::int64_t k = 0; k < i; ++k) {
      const double factor = l[i * n + k];
      for (std::int64_t j = 0; factor != 0 && j <= k; ++j) z[j] -= factor * inverse[k * n + j];
    }
  }
};

}  // namespace foxgrid::detail
