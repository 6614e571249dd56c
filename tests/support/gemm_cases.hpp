// Products for DenseKernels::multiply, and the plain loop whose bits it must give.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/buffer.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/gemm_call.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {

struct GemmShape {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  bool transposed_a = false;
  bool transposed_b = false;
  bool aligned = false;  // every column, to 16 bytes
};

// op(X) for a stored matrix X, which has NaN before, between and after its columns.
template <class T>
struct PaddedMatrix {
  bool transposed;
  std::int64_t stored_rows;
  std::int64_t stored_cols;
  std::int64_t start;
  std::int64_t stride;
  std::vector<T> memory;

  PaddedMatrix(int seed, std::int64_t rows, std::int64_t cols, bool transpose, bool aligned)
      : transposed(transpose),
        stored_rows(transpose ? cols : rows),
        stored_cols(transpose ? rows : cols),
        start(aligned ? 4 : 1),
        stride(round_up(stored_rows, 4) + start),
        memory(start + stride * stored_cols, std::numeric_limits<T>::quiet_NaN()) {
    for (std::int64_t j = 0; j < cols; ++j) {
      for (std::int64_t i = 0; i < rows; ++i)
        at(i, j) = static_cast<T>(test::random_at(seed, i, j));
    }
  }

  T& at(std::int64_t i, std::int64_t j) {
    return memory[start + (transposed ? j + i * stride : i + j * stride)];
  }
  void fill(T value) { std::fill(memory.begin(), memory.end(), value); }
  [[nodiscard]] MatrixView<T> view_in(Buffer<T>& copy) const {
    return {copy.span().data() + start, stored_rows, stored_cols, stride};
  }
  [[nodiscard]] Transposition op() const {
    return transposed ? Transposition::plain : Transposition::none;
  }
};

template <class T>
struct GemmCase {
  GemmShape shape;
  T alpha = static_cast<T>(0.7);
  T beta = static_cast<T>(-1.3);
  PaddedMatrix<T> a{1, shape.m, shape.k, shape.transposed_a, shape.aligned};
  PaddedMatrix<T> b{2, shape.k, shape.n, shape.transposed_b, shape.aligned};
  PaddedMatrix<T> c{3, shape.m, shape.n, false, shape.aligned};

  // Compares all of C's memory, so a write outside C shows too.
  template <class Multiply>
  void check(Device& device, Stream& on, const Multiply& multiply) {
    Buffer<T> a_copy = uploaded(device, a.memory, on);
    Buffer<T> b_copy = uploaded(device, b.memory, on);
    Buffer<T> c_copy = uploaded(device, c.memory, on);
    multiply(GemmCall<T>{alpha, a.view_in(a_copy), b.view_in(b_copy), beta, c.view_in(c_copy),
                         a.op(), b.op()});
    const std::vector<T> found = downloaded(device, c_copy.span(), on);
    EXPECT_EQ(std::memcmp(found.data(), expected().data(), c_copy.span().bytes()), 0)
        << fmt::format("{} x {} x {}, transposed {} and {}, alpha {}, beta {}, {} bytes, {}",
                       shape.m, shape.n, shape.k, a.transposed, b.transposed, alpha, beta,
                       sizeof(T), device.simd());
  }

  void check(Device& device, Stream& on) {
    check(device, on,
          [&](const GemmCall<T>& call) { device.kernels<T>().dense->multiply(call, on); });
  }

  std::vector<T> expected() {
    PaddedMatrix<T> sums = c;
    for (std::int64_t j = 0; j < shape.n; ++j) {
      for (std::int64_t i = 0; i < shape.m; ++i) {
        T sum = beta == 0 ? T{0} : beta * c.at(i, j);
        for (std::int64_t k = 0; k < shape.k && alpha != 0; ++k) {
          sum = std::fma(alpha * a.at(i, k), b.at(k, j), sum);
        }
        sums.at(i, j) = sum;
      }
    }
    return sums.memory;
  }
};

// Calls body(shape) with each of the four pairs of transposes.
template <class Body>
void with_each_transpose(GemmShape shape, const Body& body) {
  for (int pair = 0; pair < 4; ++pair) {
    shape.transposed_a = pair % 2 == 1;
    shape.transposed_b = pair / 2 == 1;
    body(shape);
  }
}

// The sizes end inside, at and just past the tiles and panels of every back end.
template <class T>
void check_gemm_at_edges(Device& device, Stream& on) {
  for (GemmShape shape : {GemmShape{131, 67, 37},
                          {96, 24, 16},
                          {65, 5, 17},
                          {18, 64, 1},
                          {1, 1, 9},
                          {0, 3, 2},
                          {3, 0, 2},
                          {9, 7, 0}}) {
    for (const bool aligned : {false, true}) {
      shape.aligned = aligned;
      with_each_transpose(shape, [&](GemmShape turned) { GemmCase<T>{turned}.check(device, on); });
    }
  }
}

template <class T>
void check_gemm_with_special_values(Device& device, Stream& on) {
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const GemmShape shape{53, 11, 5};
  for (const T alpha : {T{1}, T{0}}) {
    GemmCase<T> ignores_c{shape, alpha, 0};
    ignores_c.c.fill(nan);
    ignores_c.check(device, on);
  }
  for (const T beta : {T{1}, T{3}}) {
    GemmCase<T> ignores_factors{shape, 0, beta};
    ignores_factors.a.fill(nan);
    ignores_factors.b.fill(nan);
    ignores_factors.check(device, on);
  }
  // One more term of +0, from the padding of a panel, would change the sign.
  GemmCase<T> negative_zeros{shape, 1, 1};
  negative_zeros.a.fill(-T{0});
  negative_zeros.b.fill(1);
  negative_zeros.c.fill(-T{0});
  negative_zeros.check(device, on);
  GemmCase<T>{shape, std::numeric_limits<T>::min() / 16, 0}.check(device, on);  // subnormal sums
}

}  // namespace foxgrid::detail
