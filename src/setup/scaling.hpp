// Brings a matrix near 1 by a power of two, and weighs down its penalty rows in the norms.
#pragma once

#include <cmath>
#include <string_view>
#include <type_traits>
#include <vector>

#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

template <class T>
inline constexpr std::string_view precision_name = std::is_same_v<T, float> ? "f32" : "f64";

template <class T>
struct Scaling {
  int exponent = 0;  // 2^exponent brings the typical diagonal entry near 1
  bool negates = false;
  std::int64_t penalty_rows = 0;
  std::vector<T> weights;           // of the rows in norms; empty unless there are penalty rows
  std::vector<T> inverse_diagonal;  // of the scaled matrix

  [[nodiscard]] T factor() const { return std::ldexp(negates ? T{-1} : T{1}, exponent); }
};

// Collective. Refuses a diagonal whose range is too wide for T. Its small end matters only if the
// solver `divides` by it.
template <class T>
Scaling<T> choose_scaling(const Communicator& comm, const RowPartition& rows,
                          const RowStatistics<T>& statistics, bool divides, bool negates);

// How the rows of a scaled matrix differ in size.
template <class T>
struct RowSizes {
  std::vector<T> equilibration;  // the inverse of each row's largest magnitude, padded
  bool are_uneven = false;
  double least_diagonal = 0;  // of the rows that have neighbours
};

// Collective. `largest_other` is unscaled, and in the order of the scaling's lists.
template <class T>
RowSizes<T> measure_rows(const Communicator& comm, const Scaling<T>& scaling,
                         const std::vector<T>& largest_other);

}  // namespace foxgrid::detail
