// The shape of the solvers' kernels: a block takes one leaf of one column at a time, and each
// thread the rows in one 128-bit word. Blocks of the same leaf are neighbours, so they share the
// matrix in the L2 cache.
//
// A kernel that reads or adds to an exact sum runs on a resident grid: only as many blocks as the
// GPU holds at once, each of which loops over leaves. So it pays for the sum once, not for each
// leaf.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/base/failure.hpp"
#include "kernels/cuda/loader.cuh"
#include "kernels/cuda/tuning.hpp"
#include "kernels/cuda/warp_scan.cuh"
#include "kernels/vector/product.hpp"

namespace foxgrid::detail::cuda {

template <class T>
inline constexpr int most_leaf_threads = longest_leaf / per_word<T>;

// For __launch_bounds__: the blocks of a hot kernel that a multiprocessor must hold. Three leave a
// thread for doubles 56 registers. sm_75 has room for the threads of only two.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr int leaf_blocks = 2;
#else
inline constexpr int leaf_blocks = 3;
#endif

inline int block_count(std::int64_t blocks) { return narrow<int>(blocks, "blocks in one kernel"); }

struct LeafGrid {
  int length;
  int padded_rows;
  int columns;
  int leaves;
  const std::int32_t* order;  // null for all leaves in turn
  int blocks;                 // for each column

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
    return {static_cast<int>(of.length),
            static_cast<int>(of.padded_rows),
            static_cast<int>(vectors),
            static_cast<int>(count),
            listed,
            static_cast<int>(count)};
  }

  // Starts a block for each leaf.
  template <class T, class... Parameters, class... Arguments>
  void run(void (*kernel)(LeafGrid, Parameters...), Stream& on,
           const Arguments&... arguments) const {
    launch(kernel, blocks * columns, threads<T>(), on, *this, arguments...);
  }

  // For a kernel that loops over its leaves.
  template <class T, class... Parameters, class... Arguments>
  void run_resident(void (*kernel)(LeafGrid, Parameters...), Stream& on,
                    const Arguments&... arguments) const {
    if (leaves == 0 || columns == 0) return;
    // Part of a product runs beside a halo's transfer, whose kernel can start only when blocks end.
    constexpr int waves_beside_transfer = 4;
    const bool is_part = std::int64_t{leaves} * length < padded_rows;
    const std::int64_t wave =
        std::int64_t{tuning(on).multiprocessors} * occupancy(kernel, threads<T>(), on);
    const std::int64_t most = wave * tuning(on).waves * (is_part ? waves_beside_transfer : 1);
    LeafGrid resident = *this;
    resident.blocks = static_cast<int>(std::clamp<std::int64_t>(most / columns, 1, leaves));
    resident.run<T>(kernel, on, arguments...);
  }

  template <class T>
  [[nodiscard]] int threads() const {
    return static_cast<int>(round_up(length / per_word<T>, warp_lanes));
  }

  // Of the calling block.
  [[nodiscard]] __device__ __forceinline__ int column() const {
    return static_cast<int>(blockIdx.x % columns);
  }
  [[nodiscard]] __device__ __forceinline__ int first_position() const {
    return static_cast<int>(blockIdx.x / columns);
  }
  [[nodiscard]] __device__ __forceinline__ bool runs(ActiveColumns active) const {
    return active.empty() || active.data()[column()].running();
  }

  [[nodiscard]] __device__ __forceinline__ int first_row(int position) const {
    return (order != nullptr ? order[position] : position) * length;
  }
};

// A thread's rows.
template <class T>
struct Place {
  int column;
  int leaf_rows;
  int in_leaf;
  int row;

  // The block takes at most `rows` rows from `first`.
  __device__ __forceinline__ Place(const LeafGrid& grid, int of_column, int first, int rows)
      : column(of_column),
        leaf_rows(grid.padded_rows - first < rows ? grid.padded_rows - first : rows),
        in_leaf(static_cast<int>(threadIdx.x) * per_word<T>),
        row(has_rows() ? first + in_leaf : 0) {}
  __device__ __forceinline__ Place(const LeafGrid& grid, int position)
      : Place(grid, grid.column(), grid.first_row(position), grid.length) {}
  // Where there is a block for each leaf.
  __device__ __forceinline__ explicit Place(const LeafGrid& grid)
      : Place(grid, grid.first_position()) {}

  [[nodiscard]] __device__ __forceinline__ bool has_rows() const { return in_leaf < leaf_rows; }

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

// Calls body(place, is_first) for each of the block's leaves, of which there is at least one.
template <class T, class Body>
__device__ __forceinline__ void each_leaf(const LeafGrid& grid, const Body& body) {
  FOXGRID_NO_UNROLL
  for (int position = grid.first_position(); position < grid.leaves; position += grid.blocks) {
    body(Place<T>(grid, position), position < grid.blocks);
  }
}

// A thread's part of the two vectors in a dot product.
template <class Factor, int Rows>
struct DotFactors {
  Items<Factor, Rows> left;
  Items<Factor, Rows> right;
};

// The exact sums of a block's dot products, in shared memory. One warp sums each leaf in the order
// that kernels/base/leaves.hpp lays down, so that all the others are free to load the next.
// All of the block calls clear(), then add_leaf() for each leaf, and then add_to().
template <class Factor, int Sums, int AtOnce = Sums>
class LeafDots {
 public:
  __device__ __forceinline__ void clear() {
    if (threadIdx.x >= warp_lanes) return;
    for (int word = lane(); word < words; word += warp_lanes) totals_[word] = 0;
  }

  // Adds to the sums from `first_sum` on.
  template <class T>
  __device__ __forceinline__ void add_leaf(const Place<T>& at,
                                           const DotFactors<Factor, per_word<T>> (&dots)[AtOnce],
                                           int first_sum = 0) {
    __syncthreads();
    if (at.has_rows()) {
      FOXGRID_UNROLL
      for (int dot = 0; dot < AtOnce; ++dot) {
        FOXGRID_UNROLL
        for (int i = 0; i < per_word<T>; ++i) {
          left_[dot][at.in_leaf + i] = dots[dot].left.at[i];
          right_[dot][at.in_leaf + i] = dots[dot].right.at[i];
        }
      }
    }
    __syncthreads();
    if (threadIdx.x < warp_lanes) sum_leaf(at.leaf_rows, first_sum);
  }

  // Adds the first `count` sums to those of the whole grid.
  __device__ __forceinline__ void add_to(ExactSum* sums, int count = Sums) {
    if (threadIdx.x >= warp_lanes) return;
    __syncwarp();
    FOXGRID_NO_UNROLL
    for (int word = lane(); word < count * ExactSum::word_count; word += warp_lanes) {
      if (totals_[word] == 0) continue;
      std::int64_t& total = sums[word / ExactSum::word_count].words[word % ExactSum::word_count];
      // atomicAdd has no signed form, and in two's complement needs none.
      atomicAdd(reinterpret_cast<unsigned long long*>(&total),
                static_cast<unsigned long long>(totals_[word]));
    }
  }

 private:
  static_assert(sum_lanes == warp_lanes);
  static constexpr int words = Sums * ExactSum::word_count;

  __device__ __forceinline__ void sum_leaf(int leaf_rows, int first_sum) {
    Factor own[AtOnce] = {};
    for (int row = lane(); row < leaf_rows; row += sum_lanes) {
      FOXGRID_UNROLL
      for (int dot = 0; dot < AtOnce; ++dot) {
        own[dot] = std::fma(left_[dot][row], right_[dot][row], own[dot]);
      }
    }
    FOXGRID_UNROLL
    for (int dot = 0; dot < AtOnce; ++dot) {
      FOXGRID_UNROLL
      for (int half = sum_lanes / 2; half > 0; half /= 2) {
        own[dot] += __shfl_down_sync(all_lanes, own[dot], half);
      }
      if (lane() != 0) continue;
      const ExactSum::Parts parts = ExactSum::split(own[dot]);
      const int first_word = (first_sum + dot) * ExactSum::word_count + parts.first_word;
      FOXGRID_UNROLL
      for (int i = 0; i < 3; ++i) totals_[first_word + i] += parts.amounts[i];
    }
  }

  alignas(word_bytes) Factor left_[AtOnce][longest_leaf];
  alignas(word_bytes) Factor right_[AtOnce][longest_leaf];
  std::int64_t totals_[words];
};

// A thread's part of the two diagonals in a residual's norms.
template <class T>
struct ResidualScales {
  Pack<T> weights;
  Pack<T> preconditioner;

  __device__ __forceinline__ ResidualScales(const Place<T>& at, const Diagonals<T>& diagonals)
      : weights(at.load(diagonals.weights)), preconditioner(at.load(diagonals.preconditioner)) {}

  [[nodiscard]] __device__ __forceinline__ Pack<T> precondition(const Pack<T>& r) const {
    Pack<T> z;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) z.at[i] = preconditioner.at[i] * r.at[i];
    return z;
  }

  // Adds the leaf's rr and rz.
  __device__ __forceinline__ void add_norms(LeafDots<T, 2>& norms, const Place<T>& at,
                                            const Pack<T>& r) const {
    DotFactors<T, per_word<T>> dots[2];
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      dots[0].left.at[i] = dots[0].right.at[i] = weights.at[i] * r.at[i];
      dots[1].left.at[i] = std::fabs(r.at[i]);
      dots[1].right.at[i] = std::fabs(preconditioner.at[i] * r.at[i]);
    }
    norms.add_leaf(at, dots);
  }
};

}  // namespace foxgrid::detail::cuda
