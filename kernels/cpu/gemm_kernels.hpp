// The SIMD inner loops of the matrix product that sums in ascending k.
#pragma once

#include <cstdint>

#include "kernels/base/views.hpp"
#include "kernels/dense/gemm_operand.hpp"

namespace foxgrid::detail::cpu {

// A tile is the part of C that the registers hold. A packed operand is a row of micro-panels, each
// as wide as a tile and stored k after k. Zeros fill the last one.
template <class T>
struct GemmKernels {
  using Pack = void (*)(GemmOperand<T> from, std::int64_t count, std::int64_t depth, T factor,
                        T* to);

  int tile_rows;
  int tile_cols;
  Pack pack_a;
  Pack pack_b;
  // c = beta c + a b, for packed a and b. `a` is aligned to 64 bytes.
  void (*multiply_packed)(std::int64_t depth, const T* a, const T* b, T beta, MatrixView<T> c);
};

}  // namespace foxgrid::detail::cpu
