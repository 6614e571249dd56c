// The product with a matrix in the sliced layout, fused with the step that follows it.
#include "kernels/cuda/solver/product.cuh"
#include "kernels/cuda/solver/sliced_layout.hpp"
#include "kernels/cuda/solver/solver_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

template <class T>
struct SlicedView {
  const Slice* slices;
  const T* values;
  const IndexUnit* indices;
};

// One thread's rows of a slice.
template <class T>
class SliceRows {
 public:
  using Columns = Items<std::int32_t, per_word<T>>;

  __device__ __forceinline__ SliceRows(const SlicedView<T>& a, int row)
      : slice_(load_aligned<Slice, CacheHint::read_only>(a.slices + row / slice_rows)),
        row_(row),
        all_values_(a.values),
        indices_(a.indices + slice_.first_index_unit) {}

  [[nodiscard]] __device__ __forceinline__ int width() const {
    return static_cast<int>(slice_.width);
  }

  [[nodiscard]] __device__ __forceinline__ int mirrored() const {
    return slice_.indexing == shared_offsets ? slice_.base : 0;
  }

  // Where there are mirrors, a value is read again soon.
  [[nodiscard]] __device__ __forceinline__ Pack<T> values(int step) const {
    const T* own = all_values_ +
                   (std::int64_t{slice_.first_step} + step - mirrored()) * slice_rows +
                   row_ % slice_rows;
    if (mirrored() > 0) return load_aligned<Pack<T>, CacheHint::read_only>(own);
    return load_aligned<Pack<T>, CacheHint::streaming>(own);
  }

  // Of the thread's row i, which has `column` in this step.
  [[nodiscard]] __device__ __forceinline__ T mirrored_value(int step, int i, int column) const {
    const int second = column % slice_rows < row_ % slice_rows + i ? 1 : 0;
    const auto source = load_aligned<std::uint32_t, CacheHint::read_only>(
        reinterpret_cast<const std::uint32_t*>(indices_) + width() + 2 * step + second);
    return load_aligned<T, CacheHint::read_only>(all_values_ + std::int64_t{source} * slice_rows +
                                                 column % slice_rows);
  }

  [[nodiscard]] __device__ __forceinline__ Columns columns(int step) const {
    if (slice_.indexing == narrow_columns) return listed<std::uint16_t>(step);
    if (slice_.indexing == wide_columns) return listed<std::int32_t>(step);
    const auto offset = load_aligned<std::int32_t, CacheHint::read_only>(
        reinterpret_cast<const std::int32_t*>(indices_) + step);
    Columns columns;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) columns.at[i] = row_ + offset + i;
    return columns;
  }

 private:
  template <class Index>
  [[nodiscard]] __device__ __forceinline__ Columns listed(int step) const {
    const int run = slice_.in_triples ? step / 3 : step;
    const int in_run = slice_.in_triples ? step % 3 : 0;
    const auto from_base = load_aligned<Items<Index, per_word<T>>, CacheHint::read_only>(
        reinterpret_cast<const Index*>(indices_) + std::int64_t{run} * slice_rows +
        row_ % slice_rows);
    Columns columns;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) columns.at[i] = slice_.base + in_run + from_base.at[i];
    return columns;
  }

  Slice slice_;
  int row_;
  const T* all_values_;
  const IndexUnit* indices_;
};

template <Fusion How, class T>
__device__ __forceinline__ RowSums<T, How> sum_rows(const SliceRows<T>& rows, const T* x) {
  // Steps whose loads are all in flight before the first is waited for.
  constexpr int batch = 4;
  RowSums<T, How> sums;
  FOXGRID_NO_UNROLL
  for (int step = 0; step < rows.mirrored(); ++step) {
    const auto columns = rows.columns(step);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      sums.at[i].add_product(rows.mirrored_value(step, i, columns.at[i]),
                             load_aligned<T, CacheHint::read_only>(x + columns.at[i]));
    }
  }
  FOXGRID_NO_UNROLL
  for (int first = rows.mirrored(); first < rows.width(); first += batch) {
    Pack<T> values[batch] = {};
    typename SliceRows<T>::Columns columns[batch] = {};
    FOXGRID_UNROLL
    for (int b = 0; b < batch; ++b) {
      if (first + b >= rows.width()) continue;
      values[b] = rows.values(first + b);
      columns[b] = rows.columns(first + b);
    }
    Pack<T> xs[batch] = {};
    FOXGRID_UNROLL
    for (int b = 0; b < batch; ++b) {
      if (first + b >= rows.width()) continue;
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) {
        xs[b].at[i] = load_aligned<T, CacheHint::read_only>(x + columns[b].at[i]);
      }
    }
    FOXGRID_UNROLL
    for (int b = 0; b < batch; ++b) {
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) sums.at[i].add_product(values[b].at[i], xs[b].at[i]);
    }
  }
  return sums;
}

template <class T, Fusion How>
__global__ void __launch_bounds__(most_leaf_threads<T>, 2)
    multiply_sliced(LeafGrid grid, SlicedView<T> a, MatrixView<const T> x, Product<T> product) {
  using Dots = FusedDots<T, How>;
  FOXGRID_SHARED(Dots, dots);
  const Place<T> at(grid);
  if (!at.runs(product.gate)) return;
  RowSums<T, How> sums;
  if (at.has_rows())
    sums = sum_rows<How>(SliceRows<T>(a, at.row), x.data() + at.column * x.stride());
  finish_product<How>(product, at, sums, dots);
}

template <class T>
class CudaSparseKernels final : public SparseKernels<T> {
 public:
  explicit CudaSparseKernels(Device& device) : device_(device) {}

  std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                      std::span<const std::int32_t> order) override {
    return build_sliced(device_, rows, factor, leaves, order);
  }

  void multiply(const DeviceMatrix& matrix, Range positions, MatrixView<const T> x,
                const Product<T>& product, Stream& on) override {
    const auto& a = static_cast<const SlicedMatrix<T>&>(matrix);
    const SlicedView<T> view{a.slices.span().data(), a.values.span().data(),
                             a.indices.span().data()};
    const LeafGrid grid = LeafGrid::some(product.leaves, x.cols(),
                                         a.order.span().data() + positions.first, positions.size());
    visit_fusion(product.fusion, [&](auto how) {
      grid.run<T>(multiply_sliced<T, decltype(how)::value>, on, view, x, product);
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
