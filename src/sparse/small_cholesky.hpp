// Cholesky's factor of a small dense matrix, in one fixed order of operations, which no LAPACK
// promises.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace foxgrid::detail {

// A = L L'. An unknown whose pivot is lost in rounding is left out: its column of L and its row of
// the inverse are zero. So a singular A gets a generalised inverse.
struct SmallCholesky {
  explicit SmallCholesky(std::int64_t order) : n(order), l(n * n), inverse(n * n) {}

  // Reads the lower triangle of a row-major matrix.
  void factor(const double* a) {
    constexpr double lost = 1e-13;
    constexpr double clearly_negative = -1e-6;
    std::fill(l.begin(), l.end(), 0);
    std::fill(inverse.begin(), inverse.end(), 0);
    for (std::int64_t i = 0; i < n; ++i) {
      double* row = &l[i * n];
      double pivot = 0;
      for (std::int64_t j = 0; j <= i; ++j) {
        pivot = a[i * n + j];
        for (std::int64_t k = 0; k < j; ++k) pivot -= row[k] * l[j * n + k];
        if (l[j * n + j] > 0) row[j] = pivot / l[j * n + j];
      }
      const double diagonal = std::abs(a[i * n + i]);
      indefinite = indefinite || pivot < clearly_negative * diagonal;
      double* inverse_row = &inverse[i * n];
      motion(i, inverse_row);
      // The pivot is that motion's energy, and carries the rounding of all the terms in it.
      double terms = 0;
      for (std::int64_t j = 0; j <= i; ++j)
        terms += inverse_row[j] * inverse_row[j] * std::abs(a[j * n + j]);
      const bool is_kept =
          pivot > lost * static_cast<double>(n) * diagonal && pivot > lost / 8 * terms;
      if (is_kept) row[i] = std::sqrt(pivot);
      for (std::int64_t j = 0; j <= i; ++j) inverse_row[j] = is_kept ? inverse_row[j] / row[i] : 0;
    }
  }

  // Adds the motion of least energy that is 1 at unknown i, and zero at the later ones, to z. It is
  // a null vector if that unknown was left out.
  void motion(std::int64_t i, double* z) const {
    z[i] += 1;
    for (std::int64_t k = 0; k < i; ++k) {
      for (std::int64_t j = 0; j <= k && l[i * n + k] != 0; ++j)
        z[j] -= l[i * n + k] * inverse[k * n + j];
    }
  }

  std::int64_t n;
  std::vector<double> l;  // both row-major
  std::vector<double> inverse;
  bool indefinite = false;  // of any matrix so far
};

}  // namespace foxgrid::detail
