// The SIMD inner loops, each over one leaf, compiled once for every instruction set.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "kernels/cpu/front_loops.hpp"
#include "kernels/cpu/gemm_kernels.hpp"
#include "kernels/cpu/sliced_layout.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/vector/steps.hpp"

namespace foxgrid::detail::cpu {

using LeafSums = std::array<double, most_step_sums>;

// Null stands for the identity.
template <class T>
struct LeafDiagonals {
  const T* weights;
  const T* preconditioner;
};

// Vectors that a product prefetches a leaf of, for the step after it. They are all null if
// everything is in cache anyway, and a plain product then prefetches nothing at all.
template <class T>
using PrefetchTargets = std::array<const T*, 3>;

// Rows of a dense block that are stored together, column after column.
inline constexpr int panel_height = 32;

// Bytes by which a leaf's list of columns is asked for ahead. Its start is, during the leaf before.
inline constexpr int list_prefetch_distance = 4096;

// Beyond this, data is taken to have left a core's cache by its next use.
inline constexpr std::int64_t core_cache_bytes = 512 << 10;

// What a row step has of one column, from a leaf's first row on.
template <class T>
struct StepLeaf {
  std::array<T*, most_step_vectors> vectors;
  const T* diagonal;
  const T* weights;
  StepConstants<T> constants;
  std::int64_t ahead;  // rows by which it prefetches, or 0
};

// Some vectors that lie `stride` apart, from a leaf's first row on.
template <class T>
struct BasisLeaf {
  const T* first;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t ahead;  // as above
};

// `n` is a multiple of sum_lanes, and vectors are aligned to 64 bytes. Only a compensated
// product has an `error`.
template <class T>
struct LeafKernels {
  // Returns x.y.
  LeafSums (*dot)(std::int64_t n, const T* x, const T* y);
  // r = from - alpha q, where r may be either. Returns rr and rz. Stores z unless it is null.
  // Prefetches `ahead` rows on and twice as far, unless that is 0.
  LeafSums (*update_residual)(std::int64_t n, const T* from, T alpha, const T* q, T* r, T* z,
                              LeafDiagonals<T> diagonals, std::int64_t ahead);
  // x += alpha p; p = z + beta p. On any number of leaves.
  void (*update_direction)(std::int64_t n, T alpha, T beta, const T* z, T* p, T* x);
  // x += preconditioner r
  void (*correct)(std::int64_t n, const T* preconditioner, const T* r, T* x);
  // y = base + a x, or a x if `base` is null. y may be either.
  void (*axpy)(std::int64_t n, const T* base, T a, const T* x, T* y);
  // y = base + omega diagonal (other - ax). Null is zero, or the identity. y may be any of them.
  void (*update)(std::int64_t n, const T* base, T omega, const T* diagonal, const T* other,
                 const T* ax, T* y);
  // In the order of RowStep's alternatives.
  std::array<LeafSums (*)(std::int64_t n, const StepLeaf<T>& leaf), std::variant_size_v<RowStep>>
      row_steps;
  // Adds each vector's dot product with x to its sum.
  void (*basis_dots)(std::int64_t n, const BasisLeaf<T>& basis, const T* x, ExactSum* sums);
  // y += the vectors times their coefficients, one after another.
  void (*add_combination)(std::int64_t n, const BasisLeaf<T>& basis, const double* coefficients,
                          T* y);
  // x, y and error point at the leaf's first row.
  void (*sliced_product)(Summation kind, const SlicedLeaf& leaf, const T* values, const T* x, T* y,
                         T* error, const PrefetchTargets<T>& prefetched);
  // One panel times x.
  void (*panel_product)(Summation kind, std::int64_t cols, const T* panel, const T* x, T* y,
                        T* error);
  // y = the sum of `count` vectors that lie `stride` apart; `errors` lie the same way.
  void (*add_partials)(std::int64_t n, std::int64_t count, std::int64_t stride, const T* partials,
                       const T* errors, T* y, T* error);
  bool picks_from_windows;  // in one instruction
  GemmKernels<T> gemm;
  FrontLoops<T> fronts;
};

struct SimdKernels {
  LeafKernels<float> f32;
  LeafKernels<double> f64;
  MoveKernels moves;
};

// `simd` is one of available_simd().
const SimdKernels& simd_kernels(const std::string& simd);
// Its moves, or better ones that this CPU has.
MoveKernels move_kernels(const std::string& simd);

}  // namespace foxgrid::detail::cpu
