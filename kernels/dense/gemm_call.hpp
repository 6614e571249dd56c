// One rank's matrix product, in real or complex numbers.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "kernels/base/views.hpp"

namespace foxgrid::detail {

template <class V>
using RealOf = decltype(std::real(V{}));

template <class V>
inline constexpr bool is_complex = !std::is_same_v<V, RealOf<V>>;

// For real numbers the last two are the same.
enum class Transposition { none, plain, conjugate };

// c = alpha op_a(a) op_b(b) + beta c. With beta = 0, c is not read.
template <class V>
struct GemmCall {
  V alpha;
  MatrixView<const V> a;
  MatrixView<const V> b;
  V beta;
  MatrixView<V> c;
  Transposition op_a = Transposition::none;
  Transposition op_b = Transposition::none;

  [[nodiscard]] std::int64_t depth() const {
    return op_a == Transposition::none ? a.cols() : a.rows();
  }
  [[nodiscard]] bool only_scales() const { return depth() == 0 || alpha == V{0}; }
};

// Picks among a BLAS's four routines, such as sgemm, dgemm, cgemm and zgemm.
template <class V>
constexpr auto by_value_type([[maybe_unused]] auto s, [[maybe_unused]] auto d,
                             [[maybe_unused]] auto c, [[maybe_unused]] auto z) {
  if constexpr (std::is_same_v<V, float>) {
    return s;
  } else if constexpr (std::is_same_v<V, double>) {
    return d;
  } else if constexpr (std::is_same_v<V, std::complex<float>>) {
    return c;
  } else {
    return z;
  }
}

}  // namespace foxgrid::detail
