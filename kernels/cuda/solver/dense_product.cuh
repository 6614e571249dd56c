// The three kernels for a dense block times x. A thread block takes some rows, one leaf of columns
// and one vector.
#pragma once

#include "kernels/cuda/solver/product.cuh"

namespace foxgrid::detail::cuda {

template <class T>
struct DenseJob {
  const T* a;           // from the first of the rows
  std::int64_t stride;  // between columns, or between rows for a warp's kernel
  int cols;
  int leaf_columns;
  int row_blocks;
  MatrixView<const T> x;
  MatrixView<T> partials;
  DeviceSpan<const Iteration> active;
};

// One thread block's part of a job.
template <class T, Summation Kind>
struct DensePart {
  const DenseJob<T>& job;
  int vector;
  int row_block;
  int leaf;

  __device__ __forceinline__ explicit DensePart(const DenseJob<T>& of) : job(of) {
    const auto block = static_cast<int>(blockIdx.x);
    const auto vectors = static_cast<int>(job.x.cols());
    vector = block % vectors;
    row_block = block / vectors % job.row_blocks;
    leaf = block / vectors / job.row_blocks;
  }

  [[nodiscard]] __device__ __forceinline__ bool runs() const {
    return job.active.empty() || job.active.data()[vector].running();
  }

  // Calls body(first column, count, its part of x) for each tile of the leaf.
  template <int Tile, class Body>
  __device__ __forceinline__ void each_tile(const Body& body) const {
    int first = leaf * job.leaf_columns;
    int left = job.cols - first < job.leaf_columns ? job.cols - first : job.leaf_columns;
    for (; left > 0; first += Tile, left -= Tile) {
      body(first, left < Tile ? left : Tile, job.x.data() + vector * job.x.stride() + first);
    }
  }

  __device__ __forceinline__ void store(int row, const RowSum<T, Kind>& sum) const {
    const std::int64_t vectors = job.x.cols();
    const std::int64_t plane = leaf * vectors * (Kind == Summation::compensated ? 2 : 1) + vector;
    T* partial = job.partials.data() + plane * job.partials.stride() + row;
    store_aligned(partial, sum.result());
    if constexpr (Kind == Summation::compensated)
      store_aligned(partial + vectors * job.partials.stride(), sum.error);
  }
};

template <class Tiles, class Room, class T>
__device__ __forceinline__ void stage_tile(Room& stage, const T* x, int count) {
  __syncthreads();
  stage.template fetch<CacheHint::read_only, Tiles::tile_bytes>(x, count * Tiles::item_bytes);
  __syncthreads();
}

// `row` and `shared`: a thread for each row of a column-major block. They add in the CPU's order.
template <class T, Summation Kind, bool Staged>
__global__ void __launch_bounds__(leaf_unit, 8) multiply_by_threads(DenseJob<T> job) {
  using Tiles = Loader<T, leaf_unit, longest_leaf / leaf_unit>;
  using Room = Stage<leaf_unit, Tiles::tile_bytes>;
  FOXGRID_SHARED(Room, stage);
  const DensePart<T, Kind> part(job);
  if (!part.runs()) return;
  const int row = part.row_block * leaf_unit + static_cast<int>(threadIdx.x);
  RowSum<T, Kind> sum;
  part.template each_tile<Tiles::tile>([&](int first, int count, const T* x) {
    if constexpr (Staged) stage_tile<Tiles>(stage, x, count);
    constexpr int batch = 8;
    for (int j = 0; j < count; j += batch) {
      T values[batch] = {};
      T xs[batch] = {};
      FOXGRID_UNROLL
      for (int b = 0; b < batch; ++b) {
        if (j + b >= count) continue;
        values[b] =
            load_aligned<T, CacheHint::streaming>(job.a + (first + j + b) * job.stride + row);
        xs[b] = Staged ? Tiles::peek(stage, x, j + b)
                       : load_aligned<T, CacheHint::read_only>(x + j + b);
      }
      FOXGRID_UNROLL
      for (int b = 0; b < batch; ++b) sum.add_product(values[b], xs[b]);
    }
  });
  part.store(row, sum);
}

inline constexpr int warp_kernel_rows = 8;

// `warp`: a warp for each row of a row-major block, whose rows are padded to whole words.
template <class T, Summation Kind>
__global__ void __launch_bounds__(warp_kernel_rows* warp_lanes, 3)
    multiply_by_warps(DenseJob<T> job) {
  constexpr int threads = warp_kernel_rows * warp_lanes;
  constexpr int batch = 3;
  constexpr int warp_step = warp_lanes * per_word<T>;
  using Tiles = Loader<T, threads, longest_leaf / threads>;
  using Room = Stage<threads, Tiles::tile_bytes>;
  FOXGRID_SHARED(Room, stage);
  const DensePart<T, Kind> part(job);
  if (!part.runs()) return;
  const int row = part.row_block * warp_kernel_rows + static_cast<int>(threadIdx.x / warp_lanes);
  RowSum<T, Kind> sum;
  part.template each_tile<Tiles::tile>([&](int first, int count, const T* x) {
    stage_tile<Tiles>(stage, x, count);
    const T* from = job.a + row * job.stride + first;
    for (int j = lane() * per_word<T>; j < count; j += batch * warp_step) {
      Pack<T> values[batch] = {};
      FOXGRID_UNROLL
      for (int b = 0; b < batch; ++b) {
        const int col = j + b * warp_step;
        if (col < count) values[b] = load_aligned<Pack<T>, CacheHint::streaming>(from + col);
      }
      FOXGRID_UNROLL
      for (int e = 0; e < batch * per_word<T>; ++e) {
        const int col = j + e / per_word<T> * warp_step + e % per_word<T>;
        if (col >= count) continue;
        sum.add_product(values[e / per_word<T>].at[e % per_word<T>], Tiles::peek(stage, x, col));
      }
    }
  });
  FOXGRID_UNROLL
  for (int half = warp_lanes / 2; half > 0; half /= 2) {
    const T error =
        Kind == Summation::compensated ? __shfl_down_sync(all_lanes, sum.error, half) : T{0};
    sum.add(__shfl_down_sync(all_lanes, sum.sum, half), error);
  }
  if (lane() == 0) part.store(row, sum);
}

template <class T, Fusion How>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    sum_partials(LeafGrid grid, MatrixView<const T> partials, Product<T> product) {
  constexpr bool compensated = How == Fusion::compensated;
  using Dots = FusedDots<T, How>;
  FOXGRID_SHARED(Dots, dots);
  multiply_leaves<How>(grid, product, dots, [&](const Place<T>& at) {
    const auto plane = [&](std::int64_t p) {
      return load_aligned<Pack<T>, CacheHint::read_only>(partials.data() + p * partials.stride() +
                                                         at.row);
    };
    RowSums<T, How> sums;
    const int planes = grid.columns * (compensated ? 2 : 1);
    for (std::int64_t p = at.column; p < partials.cols(); p += planes) {
      const Pack<T> partial = plane(p);
      const Pack<T> error = compensated ? plane(p + grid.columns) : Pack<T>{};
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) sums.at[i].add(partial.at[i], error.at[i]);
    }
    return sums;
  });
}

}  // namespace foxgrid::detail::cuda
