// What the sparse and dense products share: a row's sum, and the step that is fused with it.
#pragma once

#include <type_traits>

#include "kernels/cuda/solver/leaf_block.cuh"

namespace foxgrid::detail::cuda {

// The CPU's RowSums, for one row.
template <class T, Summation Kind>
struct RowSum {
  T sum = 0;
  T error = 0;

  __device__ __forceinline__ void add(T term) {
    const T next = sum + term;
    if constexpr (Kind == Summation::compensated) {
      const T taken = next - sum;
      error += (sum - (next - taken)) + (term - taken);
    }
    sum = next;
  }

  __device__ __forceinline__ void add_product(T a, T x) {
    if constexpr (Kind == Summation::compensated) {
      const T product = a * x;
      error += std::fma(a, x, -product);
      add(product);
    } else if constexpr (Kind == Summation::magnitudes) {
      sum = std::fma(std::fabs(a), std::fabs(x), sum);
    } else {
      sum = std::fma(a, x, sum);
    }
  }

  __device__ __forceinline__ void add(T partial, T its_error) {
    add(partial);
    if constexpr (Kind == Summation::compensated) error += its_error;
  }

  // Adding zero turns -0 into +0, as the zeros that pad a layout may have done.
  [[nodiscard]] __device__ __forceinline__ T result() const { return sum + T{0}; }
};

template <class T, Fusion How>
using RowSums = Items<RowSum<T, summation_of(How)>, per_word<T>>;

// The exact sums of each column.
template <Fusion How>
inline constexpr int fused_sums = How == Fusion::residual ? 2 : (How == Fusion::dot ? 1 : 0);

template <class T, Fusion How>
using FusedDots = LeafDots<T, How == Fusion::residual ? 2 : 1>;

template <class T>
__device__ __forceinline__ void store_update(const Product<T>& step, const Place<T>& at,
                                             const Pack<T>& ax) {
  const Pack<T> other = at.load(step.other);
  const Pack<T> diagonal = at.load(step.diagonals.preconditioner);
  Pack<T> y = at.load(step.base);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i)
    y.at[i] = std::fma(diagonal.at[i] * step.omega, other.at[i] - ax.at[i], y.at[i]);
  at.store(step.y, y);
}

// All of the block calls this, with its rows of Ax.
template <Fusion How, class T>
__device__ __forceinline__ void finish_product(const Product<T>& product, const Place<T>& at,
                                               const RowSums<T, How>& rows,
                                               FusedDots<T, How>& dots) {
  Pack<T> y;
  Pack<T> error;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) {
    y.at[i] = rows.at[i].result();
    error.at[i] = rows.at[i].error;
  }
  if constexpr (How == Fusion::compensated) {
    at.store(product.y, y);
    at.store(product.error, error);
  } else if constexpr (How == Fusion::magnitudes) {
    at.store(product.y, y);
  } else if constexpr (How == Fusion::update) {
    store_update(product, at, y);
  } else if constexpr (How == Fusion::dot) {
    const Pack<T> other = at.load(product.other);
    at.store(product.y, y);
    dots.add_leaf(at, {{other, y}});
  } else {
    const Pack<T> other = at.load(product.other);
    const ResidualScales<T> scales(at, product.diagonals);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) y.at[i] = other.at[i] - y.at[i];
    at.store(product.y, y);
    scales.add_norms(dots, at, y);
  }
}

// The body of a product's kernel. sum_rows(place) gives the rows of Ax for a thread that has some.
template <Fusion How, class T, class SumRows>
__device__ __forceinline__ void multiply_leaves(const LeafGrid& grid, const Product<T>& product,
                                                FusedDots<T, How>& dots, const SumRows& sum_rows) {
  if (!grid.runs(product.active)) return;
  const auto multiply = [&](const Place<T>& at, bool /*is_first*/) {
    finish_product<How>(product, at, at.has_rows() ? sum_rows(at) : RowSums<T, How>{}, dots);
  };
  if constexpr (fused_sums<How> == 0) {
    multiply(Place<T>(grid), true);
  } else {
    dots.clear();
    each_leaf<T>(grid, multiply);
    dots.add_to(product.sums.data() + std::int64_t{fused_sums<How>} * grid.column());
  }
}

// Starts a kernel whose body is multiply_leaves.
template <Fusion How, class T, class Kernel, class... Arguments>
void run_product(const LeafGrid& grid, Kernel kernel, Stream& on, const Arguments&... arguments) {
  if constexpr (fused_sums<How> == 0) {
    grid.run<T>(kernel, on, arguments...);
  } else {
    grid.run_resident<T>(kernel, on, arguments...);
  }
}

// Calls body(constant), where constant() is the fusion.
template <class Body>
void visit_fusion(Fusion fusion, const Body& body) {
  if (fusion == Fusion::dot) return body(std::integral_constant<Fusion, Fusion::dot>());
  if (fusion == Fusion::update) return body(std::integral_constant<Fusion, Fusion::update>());
  if (fusion == Fusion::residual) return body(std::integral_constant<Fusion, Fusion::residual>());
  if (fusion == Fusion::magnitudes)
    return body(std::integral_constant<Fusion, Fusion::magnitudes>());
  body(std::integral_constant<Fusion, Fusion::compensated>());
}

}  // namespace foxgrid::detail::cuda
