// The shape of the solvers' kernels: a block takes one leaf of one column, and each thread the
// rows in one 128-bit word. Blocks of the same leaf are neighbours, so they share the matrix in
// the L2 cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/loader.cuh"
#include "kernels/cuda/warp_scan.cuh"
#include "kernels/failure.hpp"
#include "kernels/product.hpp"

namespace foxgrid::detail::cuda {

template <class T>
inline constexpr int most_leaf_threads = longest_leaf / per_word<T>;

inline int block_count(std::int64_t blocks) { return narrow<int>(blocks, "blocks in one kernel"); }

struct LeafGrid {
  int length;
  int padded_rows;
  int columns;
  int leaves;
  const std::int32_t* order;  // null for all leaves in turn

  // A rank without rows gets one empty leaf, as it must keep its scalars too.
  static LeafGrid all(Leaves of, std::int64_t vectors) {
    return some(of, vectors, nullptr, std::max<std::int64_t>(of.count(), 1));
  }
  static LeafGrid own(Leaves of, std::int64_t vectors) {
    return some(of, vectors, nullptr, of.count());
  }
  static LeafGrid some(Leaves of, std::int64_t vectors, const std::int32_t* listed,
                       std::int64_t count) {
    block_count(count * vectors);
    return {static_cast<int>(of.length), static_cast<int>(of.padded_rows),
            static_cast<int>(vectors), static_cast<int>(count), listed};
  }

  template <class T, class... Parameters, class... Arguments>
  void run(void (*kernel)(LeafGrid, Parameters...), Stream& on,
           const Arguments&... arguments) const {
    launch(kernel, leaves * columns, static_cast<int>(round_up(length / per_word<T>, warp_lanes)),
           on, *this, arguments...);
  }
};

// A thread's rows.
template <class T>
struct Place {
  int column;
  int leaf_rows;
  int in_leaf;
  int row;

  __device__ __forceinline__ explicit Place(const LeafGrid& grid) {
    const auto block = static_cast<int>(blockIdx.x);
    const int position = block / grid.columns;
    const int first = (grid.order != nullptr ? grid.order[position] : position) * grid.length;
    column = block % grid.columns;
    leaf_rows = grid.padded_rows - first < grid.length ? grid.padded_rows - first : grid.length;
    in_leaf = static_cast<int>(threadIdx.x) * per_word<T>;
    row = has_rows() ? first + in_leaf : 0;
  }

  [[nodiscard]] __device__ __forceinline__ bool has_rows() const { return in_leaf < leaf_rows; }

  [[nodiscard]] __device__ __forceinline__ bool runs(Gate gate) const {
    return gate.empty() || gate.data()[column].running();
  }

  // A thread without rows loads zeros, and stores nothing. Absent vectors are zeros too.
  template <class Value>
  [[nodiscard]] __device__ __forceinline__ Pack<T> load(MatrixView<Value> vectors) const {
    if (!has_rows() || vectors.cols() == 0) return {};
    return load_aligned<Pack<T>>(vectors.data() + column * vectors.stride() + row);
  }
  __device__ __forceinline__ void store(MatrixView<T> vectors, const Pack<T>& values) const {
    if (has_rows()) store_aligned(vectors.data() + column * vectors.stride() + row, values);
  }

  // An empty diagonal is the identity.
  [[nodiscard]] __device__ __forceinline__ Pack<T> load(DeviceSpan<const T> diagonal) const {
    if (has_rows() && !diagonal.empty()) {
      return load_aligned<Pack<T>, CacheHint::read_only>(diagonal.data() + row);
    }
    Pack<T> ones;
    FOXGRID_UNROLL
    for (T& one : ones.at) one = 1;
    return ones;
  }
};

// The factors of a leaf's dot products, in shared memory. One warp sums them in the order that
// kernels/leaves.hpp lays down, so that all the others are free to load.
template <class Factor, int Count>
class LeafDots {
 public:
  // For the thread's row i.
  template <class T>
  __device__ __forceinline__ void put(int dot, const Place<T>& at, int i, Factor a, Factor b) {
    if (!at.has_rows()) return;
    left_[dot][at.in_leaf + i] = a;
    right_[dot][at.in_leaf + i] = b;
  }

  // All of the block calls this. It adds the first `count` dot products.
  __device__ __forceinline__ void add_to(ExactSum* sums, int leaf_rows, int count = Count) {
    __syncthreads();
    if (threadIdx.x >= warp_lanes) return;
    Factor own[Count] = {};
    for (int row = lane(); row < leaf_rows; row += sum_lanes) {
      FOXGRID_UNROLL
      for (int dot = 0; dot < Count; ++dot) {
        own[dot] = std::fma(left_[dot][row], right_[dot][row], own[dot]);
      }
    }
    FOXGRID_UNROLL
    for (int dot = 0; dot < Count; ++dot) {
      FOXGRID_UNROLL
      for (int half = sum_lanes / 2; half > 0; half /= 2) {
        own[dot] += __shfl_down_sync(all_lanes, own[dot], half);
      }
      if (lane() == 0 && dot < count) add_atomically(sums[dot], own[dot]);
    }
  }

 private:
  static_assert(sum_lanes == warp_lanes);

  // atomicAdd has no signed form, and in two's complement needs none.
  __device__ __forceinline__ static void add_atomically(ExactSum& sum, double term) {
    const ExactSum::Parts parts = ExactSum::split(term);
    FOXGRID_UNROLL
    for (int i = 0; i < 3; ++i) {
      if (parts.amounts[i] == 0) continue;
      atomicAdd(reinterpret_cast<unsigned long long*>(&sum.words[parts.first_word + i]),
                static_cast<unsigned long long>(parts.amounts[i]));
    }
  }

  Factor left_[Count][longest_leaf];
  Factor right_[Count][longest_leaf];
};

// A thread's part of the two diagonals in a residual's norms.
template <class T>
struct ResidualScales {
  Pack<T> weights;
  Pack<T> preconditioner;

  __device__ __forceinline__ ResidualScales(const Place<T>& at, const Diagonals<T>& diagonals)
      : weights(at.load(diagonals.weights)), preconditioner(at.load(diagonals.preconditioner)) {}

  // Puts the terms of rr and rz, and returns z.
  __device__ __forceinline__ Pack<T> put_norms(LeafDots<T, 2>& norms, const Place<T>& at,
                                               const Pack<T>& r) const {
    Pack<T> z;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      const T weighed = weights.at[i] * r.at[i];
      z.at[i] = preconditioner.at[i] * r.at[i];
      norms.put(0, at, i, weighed, weighed);
      norms.put(1, at, i, std::fabs(r.at[i]), std::fabs(z.at[i]));
    }
    return z;
  }
};

}  // namespace foxgrid::detail::cuda
