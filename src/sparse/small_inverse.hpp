// The inverse of any small dense matrix, in one fixed order of operations.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace foxgrid::detail {

class SmallInverse {
 public:
  explicit SmallInverse(std::int64_t order) : n_(order), rows_(2 * n_ * n_) {}

  // In place, on a row-major matrix. A pivot that is lost in rounding becomes as large as its row
  // was, so a singular matrix gets an inverse that amplifies nothing. A row's size is at least its
  // entry of `sizes`, if those are given.
  void invert(double* a, const double* sizes = nullptr) {
    std::fill(rows_.begin(), rows_.end(), 0);
    for (std::int64_t i = 0; i < n_; ++i) {
      double size = sizes != nullptr ? sizes[i] : 0;
      for (std::int64_t j = 0; j < n_; ++j) size = std::max(size, std::abs(a[i * n_ + j]));
      row(i)[n_ + i] = size > 0 ? 1 / size : 1;
      for (std::int64_t j = 0; j < n_; ++j) row(i)[j] = row(i)[n_ + i] * a[i * n_ + j];
    }
    for (std::int64_t k = 0; k < n_; ++k) eliminate(k);
    for (std::int64_t i = 0; i < n_; ++i) std::copy_n(row(i) + n_, n_, a + i * n_);
  }

 private:
  double* row(std::int64_t i) { return &rows_[2 * n_ * i]; }

  // A step of Gauss and Jordan, with partial pivoting.
  void eliminate(std::int64_t k) {
    constexpr double lost = 1e-12;
    std::int64_t largest = k;
    for (std::int64_t i = k + 1; i < n_; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(largest)[k])) largest = i;
    }
    double* const pivot_row = row(k);
    if (largest != k) std::swap_ranges(pivot_row, pivot_row + 2 * n_, row(largest));
    const double inverse = std::abs(pivot_row[k]) > lost ? 1 / pivot_row[k] : 1;
    for (std::int64_t j = k + 1; j < 2 * n_; ++j) pivot_row[j] *= inverse;
    for (std::int64_t i = 0; i < n_; ++i) {
      double* const other = row(i);
      const double factor = other[k];
      if (i == k || factor == 0) continue;
      for (std::int64_t j = k + 1; j < 2 * n_; ++j) other[j] -= factor * pivot_row[j];
    }
  }

  std::int64_t n_;
  std::vector<double> rows_;  // the matrix, with its inverse beside it
};

}  // namespace foxgrid::detail
