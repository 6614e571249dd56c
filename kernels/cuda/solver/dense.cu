#include "kernels/buffer.hpp"
#include "kernels/cuda/solver/dense_product.cuh"
#include "kernels/cuda/solver/gemm.cuh"
#include "kernels/cuda/solver/matrix_copy.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/dense/dense_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

// Row-major for the warps' kernel, and else column-major.
template <class T>
struct PaddedBlock final : DeviceMatrix {
  DenseKernel kernel = DenseKernel::row;
  std::int64_t cols = 0;
  std::int64_t stride = 0;
  Buffer<T> values;

  [[nodiscard]] std::int64_t bytes() const override { return values.span().bytes(); }
};

template <class T, Summation Kind>
auto* product_kernel(DenseKernel kernel) {
  if (kernel == DenseKernel::warp) return multiply_by_warps<T, Kind>;
  if (kernel == DenseKernel::shared) return multiply_by_threads<T, Kind, true>;
  return multiply_by_threads<T, Kind, false>;
}

template <class T>
class CudaDenseKernels final : public DenseKernels<T> {
 public:
  explicit CudaDenseKernels(Device& device) : device_(device) {}

  void gather(MatrixView<const T> from, const Indices& rows, const Indices& cols, MatrixView<T> to,
              Stream& on) override {
    copy_matrix<T>({from, rows, cols}, false, Selection<T>::whole(to), 1, on);
  }

  void scatter(MatrixView<const T> from, bool transposed, const Indices& rows, const Indices& cols,
               MatrixView<T> to, Stream& on) override {
    copy_matrix<T>(Selection<const T>::whole(from), transposed, {to, rows, cols}, 1, on);
  }

  void prepare_gemm(Stream& /*on*/) override {}
  void multiply(const GemmCall<T>& call, Stream& on) override { gemm(call, on); }

  std::unique_ptr<DeviceMatrix> build(MatrixView<const T> block, T factor, DenseKernel kernel,
                                      Stream& on) override {
    const bool by_rows = kernel == DenseKernel::warp;
    const std::int64_t rows = round_up(block.rows(), leaf_unit);
    auto a = std::make_unique<PaddedBlock<T>>();
    a->kernel = kernel;
    a->cols = block.cols();
    a->stride = by_rows ? round_up(block.cols(), leaf_unit) : rows;
    a->values = zeroed<T>(device_, a->stride * (by_rows ? rows : block.cols()), on);
    const MatrixView<T> filled(a->values.span().data(), by_rows ? block.cols() : block.rows(),
                               by_rows ? block.rows() : block.cols(), a->stride);
    copy_matrix<T>(Selection<const T>::whole(block), by_rows, Selection<T>::whole(filled), factor,
                   on);
    return a;
  }

  void partial_products(const DeviceMatrix& matrix, Range rows, std::int64_t leaf_columns,
                        MatrixView<const T> x, const Product<T>& product, MatrixView<T> partials,
                        Stream& on) override {
    const auto& a = static_cast<const PaddedBlock<T>&>(matrix);
    if (a.cols == 0) return;
    const bool by_rows = a.kernel == DenseKernel::warp;
    const std::int64_t row_blocks = rows.size() / (by_rows ? warp_kernel_rows : leaf_unit);
    const DenseJob<T> job{a.values.span().data() + rows.first * (by_rows ? a.stride : 1),
                          a.stride,
                          static_cast<int>(a.cols),
                          static_cast<int>(leaf_columns),
                          static_cast<int>(row_blocks),
                          x,
                          partials,
                          product.active};
    visit_fusion(product.fusion, [&](auto how) {
      launch(product_kernel<T, summation_of(decltype(how)::value)>(a.kernel),
             block_count(row_blocks * ceil_div(a.cols, leaf_columns) * x.cols()),
             by_rows ? warp_kernel_rows * warp_lanes : leaf_unit, on, job);
    });
  }

  void add_partials(MatrixView<const T> partials, const Product<T>& product, Stream& on) override {
    const LeafGrid grid = LeafGrid::own(product.leaves, product.y.cols());
    visit_fusion(product.fusion, [&](auto how) {
      constexpr Fusion fusion = decltype(how)::value;
      run_product<fusion, T>(grid, sum_partials<T, fusion>, on, partials, product);
    });
  }

 private:
  Device& device_;
};

}  // namespace

template <class T>
std::unique_ptr<DenseKernels<T>> make_dense_kernels(Device& device) {
  return std::make_unique<CudaDenseKernels<T>>(device);
}

template std::unique_ptr<DenseKernels<float>> make_dense_kernels(Device&);
template std::unique_ptr<DenseKernels<double>> make_dense_kernels(Device&);

}  // namespace foxgrid::detail::cuda
