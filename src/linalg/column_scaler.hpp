// Measures a vector's columns and scales them by powers of two, which changes no rounding.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "linalg/operator.hpp"

namespace foxgrid::detail {

// Only a scalar for each column passes between the host and the device.
template <class T>
class ColumnScaler {
 public:
  // Collective.
  ColumnScaler(Runtime& runtime, std::int64_t columns) : runtime_(runtime) {
    agree(runtime.comm(), [&] {
      largest_ = {runtime.device(), columns};
      factors_ = {runtime.device(), columns};
    });
  }

  // Collective. The largest magnitude in each column, times the rows' weights if there are any. It
  // is not finite if any value is not.
  std::vector<T> largest(const Vector<T>& x, DeviceSpan<const T> weights = {}) {
    Device& device = runtime_.device();
    Stream& on = runtime_.compute();
    device.zero(largest_.span().data(), largest_.span().bytes(), on);
    vector_kernels<T>(runtime_).raise_to_largest(x.leaves(), x.view(), weights, largest_.span(),
                                                 on);
    std::vector<std::uint64_t> bits = downloaded(device, largest_.span(), on);
    runtime_.comm().reduce(std::span(bits), MPI_MAX);
    std::vector<T> magnitudes(bits.size());
    std::transform(bits.begin(), bits.end(), magnitudes.begin(),
                   [](std::uint64_t word) { return static_cast<T>(std::bit_cast<double>(word)); });
    return magnitudes;
  }

  // Brings each column's largest magnitude into [1, 2), and returns the exponents that did so. Then
  // no sum of squares can overflow or underflow.
  std::vector<int> normalize(Vector<T>& x, const std::vector<T>& magnitudes) {
    std::vector<int> exponents(magnitudes.size());
    std::transform(magnitudes.begin(), magnitudes.end(), exponents.begin(), [](T magnitude) {
      return magnitude > 0 && std::isfinite(magnitude) ? -std::ilogb(magnitude) : 0;
    });
    scale(x, exponents);
    return exponents;
  }

  void negate(Vector<T>& x) {
    vector_kernels<T>(runtime_).update(
        {.leaves = x.leaves(), .y = x.view(), .other = x.view(), .omega = -1}, runtime_.compute());
  }

  // Multiplies each column by 2^its exponent.
  void scale(Vector<T>& x, std::vector<int> exponents) {
    constexpr int longest_step = std::numeric_limits<T>::max_exponent - 2;
    std::vector<T> factors(exponents.size());
    while (std::any_of(exponents.begin(), exponents.end(), [](int left) { return left != 0; })) {
      for (std::size_t c = 0; c < exponents.size(); ++c) {
        const int step = std::clamp(exponents[c], -longest_step, longest_step);
        factors[c] = std::ldexp(T{1}, step);
        exponents[c] -= step;
      }
      upload(runtime_.device(), factors, factors_.span(), runtime_.compute());
      vector_kernels<T>(runtime_).axpy(
          {.leaves = x.leaves(), .y = x.view(), .a = factors_.span(), .x = x.view()},
          runtime_.compute());
    }
  }

 private:
  Runtime& runtime_;
  Buffer<std::uint64_t> largest_;
  Buffer<T> factors_;
};

}  // namespace foxgrid::detail
