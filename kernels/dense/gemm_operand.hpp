// The two factors of a product in one form, so that a kernel treats them and their transposes
// alike.
#pragma once

#include <cstdint>

#include "kernels/base/portable.hpp"
#include "kernels/dense/gemm_call.hpp"

namespace foxgrid::detail {

// op(A), or the transpose of op(B), so that k counts its columns. One of the two steps is 1.
template <class T>
struct GemmOperand {
  const T* data;
  std::int64_t step;
  std::int64_t depth_step;

  static GemmOperand a_of(const GemmCall<T>& call) {
    return of(call.a, call.op_a != Transposition::none);
  }
  static GemmOperand b_of(const GemmCall<T>& call) {
    return of(call.b, call.op_b == Transposition::none);
  }

  [[nodiscard]] FOXGRID_HOST_DEVICE const T* at(std::int64_t i, std::int64_t k) const {
    return data + i * step + k * depth_step;
  }
  // The part that starts at an entry.
  [[nodiscard]] FOXGRID_HOST_DEVICE GemmOperand from(std::int64_t i, std::int64_t k) const {
    return {at(i, k), step, depth_step};
  }

 private:
  static GemmOperand of(MatrixView<const T> matrix, bool transposed) {
    if (transposed) return {matrix.data(), matrix.stride(), 1};
    return {matrix.data(), 1, matrix.stride()};
  }
};

}  // namespace foxgrid::detail
