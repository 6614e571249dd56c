// Checks a product without forming another: C X against alpha A (B X) + beta C0 X, for a thin
// random X, in long double. It shares no code with the multiply, and gathers nothing.
#pragma once

#include <array>
#include <vector>

#include "dense/grid_matrix.hpp"

namespace foxgrid::detail {

// One row of a matrix times X, and a bound on the size of the terms behind it.
struct ProbeRow {
  static constexpr int probes = 2;
  std::array<long double, probes> value{};
  long double size = 0;
};

template <class T>
struct Operand {
  GridView<const T> matrix;
  bool transposed = false;
};

template <class T>
class ProductCheck {
 public:
  // Collective. Comes before the multiply, while C still holds C0.
  ProductCheck(Runtime& runtime, T alpha, Operand<T> a, Operand<T> b, T beta, GridView<const T> c);

  // Collective. The largest error of a row, as a multiple of what rounding can explain.
  [[nodiscard]] double error_ratio(GridView<const T> c) const;

  // Collective. Rows of which it can only tell that they are not finite.
  [[nodiscard]] std::int64_t unchecked_rows(const BlockCyclic& c) const;

 private:
  Runtime& runtime_;
  std::int64_t k_;
  std::vector<ProbeRow> expected_;  // for C's local rows
};

}  // namespace foxgrid::detail
