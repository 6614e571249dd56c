// The tests of single entries that sparse and dense systems share.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "kernels/base/failure.hpp"
#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

// `what` names the matrix or the vector.
template <class T>
void require_finite(T value, std::string_view what, std::int64_t row, std::int64_t col) {
  if (std::isfinite(value)) return;
  throw bad_input("{} in {}, row {}, column {}", std::isnan(value) ? "NaN" : "Inf", what, row + 1,
                  col + 1);
}

// Keeps the first pair of mirrored entries that differ by more than rounding.
template <class T>
class AsymmetrySearch {
 public:
  static constexpr double tolerance = std::is_same_v<T, float> ? 1e-6 : 1e-10;

  // An entry that was assembled from terms that cancel carries the rounding of the diagonal's
  // size, not of its own. So the smaller of the two diagonal entries counts too.
  void compare(std::int64_t row, std::int64_t col, double entry, double mirror, double row_diagonal,
               double col_diagonal) {
    result_.exact = result_.exact && entry == mirror;
    const double diagonal = std::min(std::abs(row_diagonal), std::abs(col_diagonal));
    const double size = std::max({std::abs(entry), std::abs(mirror), diagonal});
    if (std::abs(entry - mirror) <= tolerance * size) return;
    keep(row < col ? Asymmetry{row, col, entry, mirror} : Asymmetry{col, row, mirror, entry});
  }

  void keep(const Asymmetry& pair) {
    std::optional<Asymmetry>& first = result_.first;
    if (!first || std::tie(pair.row, pair.col) < std::tie(first->row, first->col)) first = pair;
  }

  void merge(const SymmetryCheck& other) {
    result_.exact = result_.exact && other.exact;
    if (other.first) keep(*other.first);
  }

  [[nodiscard]] const SymmetryCheck& result() const { return result_; }

 private:
  SymmetryCheck result_;
};

}  // namespace foxgrid::detail
