// The matrix product of DenseKernels::multiply. A block takes one square tile of C, which stays in
// its threads' registers while the panels of A and B pass through shared memory in ascending k.
#pragma once

#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/dense/gemm_operand.hpp"

namespace foxgrid::detail::cuda {

// A thread's entries. Twice as many would spill in double precision.
inline constexpr int thread_rows = 8;
inline constexpr int thread_cols = 4;
inline constexpr int gemm_tile = 64;
inline constexpr int gemm_threads = gemm_tile * gemm_tile / (thread_rows * thread_cols);

// Up to a word of a column, which may start anywhere. Items from `count` on are zero.
template <CacheHint Hint, class T>
__device__ __forceinline__ Pack<T> load_up_to(const T* from, int count) {
  if (count >= per_word<T> && phase_of(from) == 0) return load_aligned<Pack<T>, Hint>(from);
  Pack<T> word{};
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) {
    if (i < count) word.at[i] = load_aligned<T, Hint>(from + i);
  }
  return word;
}

template <class T>
__device__ __forceinline__ void store_up_to(T* to, int count, const Pack<T>& word) {
  if (count >= per_word<T> && phase_of(to) == 0) return store_aligned(to, word);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) {
    if (i < count) store_aligned(to + i, word.at[i]);
  }
}

// A tile's part of one operand, for some consecutive k. The padding spreads a transpose over the
// banks.
template <class T>
struct alignas(word_bytes) GemmPanel {
  static constexpr int depth = 4 * per_word<T>;
  T at[depth][gemm_tile + per_word<T>];
};

// A thread's share of a panel, on its way from global to shared memory.
template <class T>
class PanelShare {
 public:
  // The panel has `count` of a tile's rows or columns, and `depth` values of k.
  __device__ __forceinline__ void load(GemmOperand<T> from, int count, int depth) {
    FOXGRID_UNROLL
    for (int w = 0; w < words; ++w) {
      const auto [i, k] = start(from, w);
      const int left = i >= count || k >= depth ? 0 : (from.step == 1 ? count - i : depth - k);
      words_[w] = load_up_to<CacheHint::read_only>(from.at(i, k), left);
    }
  }

  __device__ __forceinline__ void store(GemmOperand<T> from, T factor, GemmPanel<T>& to) const {
    FOXGRID_UNROLL
    for (int w = 0; w < words; ++w) {
      const auto [i, k] = start(from, w);
      FOXGRID_UNROLL
      for (int e = 0; e < per_word<T>; ++e) {
        (from.step == 1 ? to.at[k][i + e] : to.at[k + e][i]) = factor * words_[w].at[e];
      }
    }
  }

 private:
  static constexpr int words = gemm_tile * GemmPanel<T>::depth / per_word<T> / gemm_threads;

  struct Entry {
    int i;
    int k;
  };

  // Words run in the direction in which the operand is contiguous.
  __device__ __forceinline__ static Entry start(GemmOperand<T> from, int w) {
    const int item = (w * gemm_threads + static_cast<int>(threadIdx.x)) * per_word<T>;
    if (from.step == 1) return {item % gemm_tile, item / gemm_tile};
    return {item / GemmPanel<T>::depth, item % GemmPanel<T>::depth};
  }

  Pack<T> words_[words];
};

// A thread's entries of a tile.
template <class T>
class TileSums {
 public:
  // The tile starts at `c`, and has `rows` and `cols` within C.
  __device__ __forceinline__ TileSums(T* c, std::int64_t stride, int rows, int cols)
      : c_(c), stride_(stride), rows_(rows), cols_(cols) {}

  __device__ __forceinline__ void start(T beta) {
    each_word([&](Pack<T>& sums, const T* c, int count) {
      sums = {};
      if (beta == 0) return;
      sums = load_up_to<CacheHint::normal>(c, count);
      FOXGRID_UNROLL
      for (T& sum : sums.at) sum *= beta;
    });
  }

  // It stops at `depth`, since adding the padding's zeros would turn a sum of -0 into +0.
  __device__ __forceinline__ void add(const GemmPanel<T>& a, const GemmPanel<T>& b, int depth) {
    if (row(0) >= rows_ || col(0) >= cols_) return;
    FOXGRID_NO_UNROLL
    for (int k = 0; k < depth; ++k) {
      FOXGRID_UNROLL
      for (int j = 0; j < thread_cols; ++j) {
        FOXGRID_UNROLL
        for (int i = 0; i < thread_rows; ++i) {
          T& sum = sums_[j][i / per_word<T>].at[i % per_word<T>];
          sum = std::fma(a.at[k][row(i)], b.at[k][col(j)], sum);
        }
      }
    }
  }

  __device__ __forceinline__ void store() {
    each_word([](const Pack<T>& sums, T* c, int count) { store_up_to(c, count, sums); });
  }

 private:
  static constexpr int threads_down = gemm_tile / thread_rows;
  static constexpr int threads_across = gemm_tile / thread_cols;

  // Neighbouring threads have neighbouring words, so that their accesses are coalesced and use all
  // banks.
  __device__ __forceinline__ static int place(int entry, unsigned thread, int threads) {
    return (entry / per_word<T> * threads + static_cast<int>(thread)) * per_word<T> +
           entry % per_word<T>;
  }
  __device__ __forceinline__ static int row(int i) {
    return place(i, threadIdx.x % threads_down, threads_down);
  }
  __device__ __forceinline__ static int col(int j) {
    return place(j, threadIdx.x / threads_down, threads_across);
  }

  // Calls body(a word of sums, its place in C, the rows of C from there on).
  template <class Body>
  __device__ __forceinline__ void each_word(const Body& body) {
    FOXGRID_UNROLL
    for (int j = 0; j < thread_cols; ++j) {
      FOXGRID_UNROLL
      for (int i = 0; i < thread_rows; i += per_word<T>) {
        body(sums_[j][i / per_word<T>], c_ + col(j) * stride_ + row(i),
             col(j) < cols_ ? rows_ - row(i) : 0);
      }
    }
  }

  T* c_;
  std::int64_t stride_;
  int rows_;
  int cols_;
  Pack<T> sums_[thread_cols][thread_rows / per_word<T>];
};

template <class T>
__global__ void __launch_bounds__(gemm_threads)
    multiply_tiles(T alpha, GemmOperand<T> a, GemmOperand<T> b, std::int64_t depth, T beta,
                   MatrixView<T> c, int tiles_down) {
  using Panel = GemmPanel<T>;
  FOXGRID_SHARED(Panel, a_panel);
  FOXGRID_SHARED(Panel, b_panel);
  const auto up_to = [](std::int64_t count, int most) {
    return count < most ? static_cast<int>(count) : most;
  };
  const std::int64_t top = std::int64_t{blockIdx.x % tiles_down} * gemm_tile;
  const std::int64_t left = std::int64_t{blockIdx.x / tiles_down} * gemm_tile;
  const int rows = up_to(c.rows() - top, gemm_tile);
  const int cols = up_to(c.cols() - left, gemm_tile);
  TileSums<T> sums(c.data() + left * c.stride() + top, c.stride(), rows, cols);
  sums.start(beta);
  // Each turn multiplies the panels of the turn before, while the loads of the next are in flight.
  int staged_depth = 0;
  for (std::int64_t k = 0;; k += Panel::depth) {
    const int next_depth = up_to(depth - k, Panel::depth);
    PanelShare<T> next_a;
    PanelShare<T> next_b;
    next_a.load(a.from(top, k), rows, next_depth);
    next_b.load(b.from(left, k), cols, next_depth);
    sums.add(a_panel, b_panel, staged_depth);
    if (next_depth <= 0) break;
    __syncthreads();
    next_a.store(a, alpha, a_panel);
    next_b.store(b, 1, b_panel);
    staged_depth = next_depth;
    __syncthreads();
  }
  sums.store();
}

template <class T>
void gemm(const GemmCall<T>& call, Stream& on) {
  if (call.c.empty() || (call.only_scales() && call.beta == 1)) return;
  const std::int64_t down = ceil_div(call.c.rows(), gemm_tile);
  const int blocks = block_count(down * ceil_div(call.c.cols(), gemm_tile));
  launch(multiply_tiles<T>, blocks, gemm_threads, on, call.alpha, GemmOperand<T>::a_of(call),
         GemmOperand<T>::b_of(call), call.only_scales() ? 0 : call.depth(), call.beta, call.c,
         static_cast<int>(down));
}

}  // namespace foxgrid::detail::cuda
