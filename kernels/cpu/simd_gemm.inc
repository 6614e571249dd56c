// The loops of GemmKernels. Included by leaf_kernels.cpp.

// A tile's sums, one column of A and one entry of B must fit in the 32 or 16 registers.
constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int tile_vectors = has_32_registers ? 3 : 2;
constexpr int tile_cols = has_32_registers ? 8 : 6;
template <class T>
constexpr int tile_rows = (tile_vectors * lanes<T>);

// With shorter vectors the hardware keeps up, and there are no issue slots to spare.
constexpr bool prefetches_into_l1 = HWY_TARGET == HWY_AVX3;

template <class T, int Width>
void pack(GemmOperand<T> from, std::int64_t count, std::int64_t depth, T factor,
          T* HWY_RESTRICT to) {
  const std::int64_t whole = count / Width * Width;
  if (from.step == 1) {
    // The runs are too short for the hardware to prefetch.
    constexpr int runs_ahead = 4;
    for (std::int64_t k = 0; k < depth; ++k) {
      const T* run = from.data + k * from.depth_step;
      for (std::int64_t first = 0; first < whole; first += Width) {
        prefetch_lines(run + runs_ahead * from.depth_step + first, Width * sizeof(T));
        T* packed = to + first * depth + k * Width;
        for (int i = 0; i < Width; ++i) packed[i] = factor * run[first + i];
      }
    }
  } else {
    // Runs that lie a power of two apart share a set of the L1 cache, which has 8 ways or more.
    constexpr int runs = Width % 8 == 0 ? 8 : Width;  // NOLINT(bugprone-branch-clone)
    for (std::int64_t first = 0; first < whole; first += runs) {
      const T* run = from.data + first * from.step;
      T* packed = to + first / Width * Width * depth + first % Width;
      for (std::int64_t k = 0; k < depth; ++k) {
        for (int i = 0; i < runs; ++i) packed[k * Width + i] = factor * run[i * from.step + k];
      }
    }
  }
  if (whole == count) return;
  T* last = to + whole * depth;
  std::fill_n(last, Width * depth, T{0});
  for (std::int64_t k = 0; k < depth; ++k) {
    for (auto i = whole; i < count; ++i) last[k * Width + i - whole] = factor * *from.at(i, k);
  }
}

// What a tile prefetches while it is multiplied. Its sums start from C, so unlike in a BLAS the
// wait for its own part of C cannot be hidden behind them.
template <class T>
struct TilePrefetch {
  const T* c;  // the next tile
  std::int64_t c_stride;
  const T* b;  // a share of the next micro-panel
  std::int64_t b_per_column;
};

// The first `Vectors` vectors of each column of a tile.
template <class T, int Vectors>
HWY_NOINLINE void multiply_tile(std::int64_t depth, const T* a, const T* b, T beta, T* c,
                                std::int64_t stride, TilePrefetch<T> next) {
  const Tag<T> d;
  Vec<T> sums[tile_cols][Vectors];
#pragma GCC unroll 8
  for (int j = 0; j < tile_cols; ++j) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[j][v] = beta == 0
                       ? hn::Zero(d)
                       : hn::Mul(hn::Set(d, beta), hn::LoadU(d, c + j * stride + v * lanes<T>));
    }
  }
  // The prefetches are spread over the sum, since a burst of them would stall it.
#pragma GCC unroll 1
  for (int part = 0; part < tile_cols; ++part) {
    prefetch_lines(next.c + part * next.c_stride, tile_rows<T> * sizeof(T) + 63);
    prefetch_lines(next.b + part * next.b_per_column, next.b_per_column * sizeof(T));
#pragma GCC unroll 2
    for (auto steps = (depth + part) / tile_cols; steps > 0; --steps) {
      Vec<T> column[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        column[v] = hn::Load(d, a + v * lanes<T>);
        if constexpr (prefetches_into_l1) __builtin_prefetch(a + 8 * tile_rows<T> + v * lanes<T>);
      }
      if constexpr (prefetches_into_l1) __builtin_prefetch(b + 16 * tile_cols);
#pragma GCC unroll 8
      for (int j = 0; j < tile_cols; ++j) {
        const Vec<T> entry = hn::Set(d, b[j]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[j][v] = fused<T>(column[v], entry, sums[j][v]);
      }
      a += tile_rows<T>;
      b += tile_cols;
    }
  }
#pragma GCC unroll 8
  for (int j = 0; j < tile_cols; ++j) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[j][v], d, c + j * stride + v * lanes<T>);
  }
}

// A tile that the edge of C cuts short is multiplied in a copy.
template <class T>
HWY_NOINLINE void multiply_edge(std::int64_t depth, const T* a, const T* b, T beta, MatrixView<T> c,
                                TilePrefetch<T> next) {
  alignas(64) std::array<T, tile_rows<T> * tile_cols> tile{};
  for (std::int64_t j = 0; j < c.cols() && beta != 0; ++j) {
    std::copy_n(c.column(j).data(), c.rows(), tile.data() + j * tile_rows<T>);
  }
  const auto multiply = c.rows() <= lanes<T>       ? multiply_tile<T, 1>
                        : c.rows() <= 2 * lanes<T> ? multiply_tile<T, 2>
                                                   : multiply_tile<T, tile_vectors>;
  multiply(depth, a, b, beta, tile.data(), tile_rows<T>, next);
  for (std::int64_t j = 0; j < c.cols(); ++j) {
    std::copy_n(tile.data() + j * tile_rows<T>, c.rows(), c.column(j).data());
  }
}

template <class T>
void multiply_packed(std::int64_t depth, const T* a, const T* b, T beta, MatrixView<T> c) {
  constexpr std::int64_t height = tile_rows<T>;
  const std::int64_t b_per_column = ceil_div(depth, ceil_div(c.rows(), height));
  for (std::int64_t j = 0; j < c.cols(); j += tile_cols, b += depth * tile_cols) {
    const MatrixView<T> columns = c.columns(j, std::min<std::int64_t>(tile_cols, c.cols() - j));
    TilePrefetch<T> next{nullptr, c.stride(), b + depth * tile_cols, b_per_column};
    for (std::int64_t i = 0; i < c.rows(); i += height, next.b += b_per_column * tile_cols) {
      const MatrixView<T> tile = columns.row_range(i, std::min(height, c.rows() - i));
      next.c = columns.data() + (i + height < c.rows() ? i + height : tile_cols * c.stride());
      if (tile.rows() == height && tile.cols() == tile_cols) {
        multiply_tile<T, tile_vectors>(depth, a + i * depth, b, beta, tile.data(), c.stride(),
                                       next);
      } else {
        multiply_edge(depth, a + i * depth, b, beta, tile, next);
      }
    }
  }
}

template <class T>
constexpr GemmKernels<T> gemm_kernels{tile_rows<T>, tile_cols, pack<T, tile_rows<T>>,
                                      pack<T, tile_cols>, multiply_packed<T>};
