// The product with a matrix in the sliced layout, fused with the step that follows it.
#include "kernels/cuda/solver/product.cuh"
#include "kernels/cuda/solver/slice_steps.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/setup/device_lists.hpp"

namespace foxgrid::detail::cuda {
namespace {

template <class T, class Sums>
__device__ __forceinline__ void add_step(Sums& sums, const Pack<T>& values, const Pack<T>& xs) {
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) sums.at[i].add_product(values.at[i], xs.at[i]);
}

template <class T, Fusion How>
__global__ void __launch_bounds__(most_leaf_threads<T>, leaf_blocks)
    multiply_sliced(LeafGrid grid, SlicedView<T> a, MatrixView<const T> x, Product<T> product) {
  using Dots = FusedDots<T, How>;
  FOXGRID_SHARED(Dots, dots);
  multiply_leaves<How>(grid, product, dots, [&](const Place<T>& at) {
    RowSums<T, How> sums;
    visit_steps(a, at.row, x.data() + at.column * x.stride(), [&]<class Steps>(const Steps& steps) {
      // Compensated sums take more registers, and are rare.
      constexpr int batch = How == Fusion::compensated ? 2 : Steps::batch;
      FOXGRID_NO_UNROLL
      for (int first = 0; first < steps.count; first += batch) {
        const StepBatch<T, batch> loaded(steps, first, 1);
        FOXGRID_UNROLL
        for (int b = 0; b < batch; ++b) add_step<T>(sums, loaded.values[b], loaded.xs[b]);
      }
    });
    return sums;
  });
}

// Consecutive steps of one slice, in shared memory.
template <class T>
struct StepTile {
  static constexpr int threads = 256;
  static constexpr int batch = 4;
  static constexpr int step_threads = slice_rows / per_word<T>;
  static constexpr int stride = threads / step_threads;
  static constexpr int steps = batch * stride;

  alignas(word_bytes) Pack<T> values[steps][step_threads];
  alignas(word_bytes) Pack<T> xs[steps][step_threads];
};

// Fusion::update for multigrid's coarse levels, whose rows are too few to hide each other's loads,
// and long. A block takes one slice. All its threads load a tile of steps, and then the few that
// own the rows add them up in column order.
template <class T>
__global__ void __launch_bounds__(StepTile<T>::threads, 3)
    update_long_rows(LeafGrid grid, SlicedView<T> a, MatrixView<const T> x, Product<T> product) {
  using Tile = StepTile<T>;
  FOXGRID_SHARED(Tile, tile);
  const int leaf_slices = grid.length / slice_rows;
  const int first_row = grid.first_row(grid.first_position() / leaf_slices) +
                        grid.first_position() % leaf_slices * slice_rows;
  if (first_row >= grid.padded_rows || !grid.runs(product.active)) return;
  const Place<T> at(grid, grid.column(), first_row, slice_rows);
  const auto word = static_cast<int>(threadIdx.x % Tile::step_threads);
  const auto own_step = static_cast<int>(threadIdx.x / Tile::step_threads);
  RowSums<T, Fusion::update> sums;
  const auto add_steps = [&](const auto& steps) {
    FOXGRID_NO_UNROLL
    for (int first = 0; first < steps.count; first += Tile::steps) {
      const StepBatch<T, Tile::batch> loaded(steps, first + own_step, Tile::stride);
      __syncthreads();
      FOXGRID_UNROLL
      for (int b = 0; b < Tile::batch; ++b) {
        tile.values[own_step + b * Tile::stride][word] = loaded.values[b];
        tile.xs[own_step + b * Tile::stride][word] = loaded.xs[b];
      }
      __syncthreads();
      const int count = steps.count - first < Tile::steps ? steps.count - first : Tile::steps;
      for (int step = 0; at.has_rows() && step < count; ++step) {
        add_step<T>(sums, tile.values[step][word], tile.xs[step][word]);
      }
    }
  };
  visit_steps(a, first_row + word * per_word<T>, x.data() + at.column * x.stride(), add_steps);
  Pack<T> ax;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) ax.at[i] = sums.at[i].result();
  store_update(product, at, ax);
}

// Whether multiply_sliced would leave most of the GPU idle while its threads walk their rows.
template <class T>
bool has_few_long_rows(const SlicedMatrix<T>& a, const LeafGrid& grid, const Tuning& tuned) {
  constexpr std::int64_t few_threads = 256;  // on a multiprocessor
  const std::int64_t threads = std::int64_t{grid.leaves} * grid.columns * grid.length / per_word<T>;
  return a.longest_row >= tuned.long_row && threads <= few_threads * tuned.multiprocessors;
}

template <class T>
class CudaSparseKernels final : public SparseKernels<T> {
 public:
  explicit CudaSparseKernels(Device& device) : device_(device) {}

  std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                      std::span<const std::int32_t> order) override {
    const std::unique_ptr<Stream> on = device_.make_stream();
    const DeviceLists lists(device_, *on, false);
    const auto starts = lists.uploaded(rows.starts);
    const auto columns = lists.uploaded(rows.columns);
    const auto values = lists.uploaded(rows.values);
    return build_from_device(
        {starts.span(), columns.span(), values.span(), rows.symmetric, rows.updatable}, factor,
        leaves, order);
  }

  std::unique_ptr<DeviceMatrix> build_from_device(const RowsOnDevice<T>& rows, T factor,
                                                  Leaves leaves,
                                                  std::span<const std::int32_t> order) override {
    return build_sliced(device_, rows, factor, leaves, order);
  }

  void set_values(DeviceMatrix& matrix, std::span<const T> values, T factor, Stream& on) override {
    auto& a = static_cast<SlicedMatrix<T>&>(matrix);
    upload(device_, values, a.entries.span(), on);
    set_sliced_values<T>(a, a.entries.span(), factor, on);
  }

  void set_values_from_device(DeviceMatrix& a, DeviceSpan<const T> values, Stream& on) override {
    set_sliced_values<T>(static_cast<SlicedMatrix<T>&>(a), values, 1, on);
    on.synchronize();
  }

  void multiply(const DeviceMatrix& matrix, Range positions, MatrixView<const T> x,
                const Product<T>& product, Stream& on) override {
    const auto& a = static_cast<const SlicedMatrix<T>&>(matrix);
    const SlicedView<T> view{a.slices.span().data(), a.values.span().data(),
                             a.indices.span().data()};
    const LeafGrid grid = LeafGrid::some(product.leaves, x.cols(),
                                         a.order.span().data() + positions.first, positions.size());
    if (product.fusion == Fusion::update && has_few_long_rows(a, grid, tuning(device_))) {
      return launch(update_long_rows<T>, grid.leaves * grid.columns * (grid.length / slice_rows),
                    StepTile<T>::threads, on, grid, view, x, product);
    }
    visit_fusion(product.fusion, [&](auto how) {
      constexpr Fusion fusion = decltype(how)::value;
      run_product<fusion, T>(grid, multiply_sliced<T, fusion>, on, view, x, product);
    });
  }

 private:
  Device& device_;
};

}  // namespace

template <class T>
std::unique_ptr<SparseKernels<T>> make_sparse_kernels(Device& device) {
  return std::make_unique<CudaSparseKernels<T>>(device);
}

template std::unique_ptr<SparseKernels<float>> make_sparse_kernels(Device&);
template std::unique_ptr<SparseKernels<double>> make_sparse_kernels(Device&);

}  // namespace foxgrid::detail::cuda
