// Copies between chosen rows and columns of dense matrices.
#pragma once

#include "kernels/cuda/solver/leaf_block.cuh"

namespace foxgrid::detail::cuda {

template <class T>
struct Selection {
  MatrixView<T> matrix;
  Indices rows;
  Indices cols;

  static Selection whole(MatrixView<T> of) { return {of, {0, of.rows()}, {0, of.cols()}}; }

  [[nodiscard]] __device__ __forceinline__ T* at(std::int64_t i, std::int64_t j) const {
    return matrix.data() + pick(cols, j) * matrix.stride() + pick(rows, i);
  }

 private:
  __device__ __forceinline__ static std::int64_t pick(const Indices& indices, std::int64_t i) {
    if (indices.is_run()) return indices.first + i;
    return load_aligned<std::int32_t, CacheHint::read_only>(indices.list.data() + i);
  }
};

inline constexpr int copy_threads = 64;
template <class T>
using CopyLoader = Loader<T, copy_threads, 4 * per_word<T>>;

// A block for each tile of each column.
template <class T>
__global__ void __launch_bounds__(copy_threads)
    copy_columns(Selection<const T> from, Selection<T> to, T factor, int tiles) {
  using Tiles = CopyLoader<T>;
  using Room = Stage<copy_threads, Tiles::tile_bytes>;
  FOXGRID_SHARED(Room, stage);
  const std::int64_t j = blockIdx.x / tiles;
  const std::int64_t first = std::int64_t{blockIdx.x % tiles} * Tiles::tile;
  const std::int64_t left = to.rows.count - first;
  const auto count = static_cast<int>(left < Tiles::tile ? left : Tiles::tile);
  if (!from.rows.is_run() || !to.rows.is_run()) {
    for (auto i = static_cast<int>(threadIdx.x); i < count; i += copy_threads) {
      store_aligned(to.at(first + i, j), factor * load_aligned<T>(from.at(first + i, j)));
    }
    return;
  }
  auto items = Tiles::template load<Arrangement::blocked>(stage, from.at(first, j), count);
  FOXGRID_UNROLL
  for (T& item : items.at) item *= factor;
  __syncthreads();
  Tiles::template store<Arrangement::blocked>(stage, to.at(first, j), count, items);
}

// A block for each square of 32 x 32, which turns in shared memory.
template <class T>
__global__ void __launch_bounds__(4 * warp_lanes)
    transpose_squares(Selection<const T> from, Selection<T> to, T factor, int squares_down) {
  using Square = Items<Items<T, warp_lanes + 1>, warp_lanes>;
  FOXGRID_SHARED(Square, square);
  const std::int64_t top = std::int64_t{blockIdx.x % squares_down} * warp_lanes;
  const std::int64_t left = std::int64_t{blockIdx.x / squares_down} * warp_lanes;
  const auto warp = static_cast<int>(threadIdx.x / warp_lanes);
  for (int i = warp; i < warp_lanes; i += 4) {
    if (top + i >= to.rows.count || left + lane() >= to.cols.count) continue;
    square.at[i].at[lane()] = load_aligned<T>(from.at(left + lane(), top + i));
  }
  __syncthreads();
  for (int j = warp; j < warp_lanes; j += 4) {
    if (top + lane() >= to.rows.count || left + j >= to.cols.count) continue;
    store_aligned(to.at(top + lane(), left + j), factor * square.at[lane()].at[j]);
  }
}

// to = factor * from, or factor * its transpose.
template <class T>
void copy_matrix(const Selection<const T>& from, bool transposed, const Selection<T>& to, T factor,
                 Stream& on) {
  if (transposed) {
    const std::int64_t down = ceil_div(to.rows.count, warp_lanes);
    launch(transpose_squares<T>, block_count(down * ceil_div(to.cols.count, warp_lanes)),
           4 * warp_lanes, on, from, to, factor, static_cast<int>(down));
  } else {
    const std::int64_t tiles = ceil_div(to.rows.count, CopyLoader<T>::tile);
    launch(copy_columns<T>, block_count(tiles * to.cols.count), copy_threads, on, from, to, factor,
           static_cast<int>(tiles));
  }
}

}  // namespace foxgrid::detail::cuda
