#include <algorithm>

#include "kernels/buffer.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/gemm.hpp"
#include "kernels/cpu/leaf_loop.hpp"

namespace foxgrid::detail::cpu {
namespace {

std::int64_t pick(const Indices& indices, std::int64_t i) {
  return indices.is_run() ? indices.first + i : indices.list.data()[i];
}

// Panels of panel_height rows, one after another, so that a product reads one stream.
template <class T>
struct PanelMatrix final : DeviceMatrix {
  std::int64_t cols = 0;
  Buffer<T> values;

  [[nodiscard]] std::int64_t bytes() const override { return values.span().bytes(); }
};

template <class T>
class CpuDenseKernels final : public DenseKernels<T> {
 public:
  CpuDenseKernels(Device& device, const Team& team, const LeafKernels<T>& leaf)
      : device_(device), team_(team), leaf_(leaf), gemm_(leaf.gemm) {}

  void gather(MatrixView<const T> from, const Indices& rows, const Indices& cols, MatrixView<T> to,
              Stream& on) override {
    on.synchronize();
    each_column(to, [&](std::int64_t j) {
      const T* source = from.data() + pick(cols, j) * from.stride();
      T* target = to.column(j).data();
      if (rows.is_run()) {
        std::copy_n(source + rows.first, rows.count, target);
      } else {
        for (std::int64_t i = 0; i < rows.count; ++i) target[i] = source[rows.list.data()[i]];
      }
    });
  }

  void scatter(MatrixView<const T> from, bool transposed, const Indices& rows, const Indices& cols,
               MatrixView<T> to, Stream& on) override {
    on.synchronize();
    // In tiles, so that a transpose uses each cache line that it loads.
    constexpr std::int64_t tile = 16;
    const std::int64_t row_step = transposed ? from.stride() : 1;
    const std::int64_t col_step = transposed ? 1 : from.stride();
    const std::int64_t tile_rows = transposed ? tile : rows.count;
    team_.share(ceil_div(cols.count, tile), bytes_of(from), [&](Range own) {
      for (std::int64_t j0 = own.first * tile; j0 < own.last * tile; j0 += tile) {
        for (std::int64_t i0 = 0; i0 < rows.count; i0 += tile_rows) {
          const std::int64_t i1 = std::min(rows.count, i0 + tile_rows);
          for (std::int64_t j = j0; j < std::min(cols.count, j0 + tile); ++j) {
            T* target = to.column(pick(cols, j)).data();
            const T* source = from.data() + j * col_step;
            for (std::int64_t i = i0; i < i1; ++i) target[pick(rows, i)] = source[i * row_step];
          }
        }
      }
    });
  }

  void prepare_gemm(Stream& /*on*/) override {
    if (gemm_workspace_.size() > 0) return;
    gemm_workspace_ = Buffer<T>(device_, team_.threads() * gemm_.workspace_size());
  }

  void multiply(const GemmCall<T>& call, Stream& on) override {
    on.synchronize();
    prepare_gemm(on);
    gemm_.multiply(call, team_, gemm_workspace_.span());
  }

  std::unique_ptr<DeviceMatrix> build(MatrixView<const T> block, T factor, DenseKernel /*kernel*/,
                                      Stream& on) override {
    on.synchronize();
    const std::int64_t rows = round_up(block.rows(), leaf_unit);
    auto a = std::make_unique<PanelMatrix<T>>();
    a->cols = block.cols();
    a->values = Buffer<T>(device_, rows * block.cols() + prefetch_distance / sizeof(T));
    team_.share(rows / panel_height, a->bytes(), [&](Range own) {
      T* value = a->values.span().data() + own.first * panel_height * block.cols();
      for (auto top = own.first * panel_height; top < own.last * panel_height;
           top += panel_height) {
        for (std::int64_t j = 0; j < block.cols(); ++j) {
          const T* column = block.column(j).data();
          for (std::int64_t i = top; i < top + panel_height; ++i) {
            *value++ = i < block.rows() ? factor * column[i] : T{0};
          }
        }
      }
    });
    return a;
  }

  void partial_products(const DeviceMatrix& matrix, Range rows, std::int64_t leaf_columns,
                        MatrixView<const T> x, const Product<T>& product, MatrixView<T> partials,
                        Stream& on) override {
    on.synchronize();
    const auto& a = static_cast<const PanelMatrix<T>&>(matrix);
    const ColumnSet vectors{x.cols(), product.active};
    const std::int64_t planes = partial_planes(product);
    const auto multiply_panel = [&](std::int64_t top) {
      const T* panel = a.values.span().data() + (rows.first + top) * a.cols;
      for (std::int64_t first = 0; first < a.cols; first += leaf_columns) {
        const auto plane = [&](std::int64_t p) {
          return partials.column(first / leaf_columns * planes + p).data() + top;
        };
        for (std::int64_t c = 0; c < vectors.count; ++c) {
          if (!vectors.runs(c)) continue;
          leaf_.panel_product(summation_of(product.fusion), std::min(leaf_columns, a.cols - first),
                              panel + first * panel_height, x.column(c).data() + first, plane(c),
                              planes > vectors.count ? plane(vectors.count + c) : nullptr);
        }
      }
    };
    const std::int64_t bytes = rows.size() * a.cols * std::int64_t{sizeof(T)};
    team_.share(rows.size() / panel_height, bytes, [&](Range own) {
      for (auto panel = own.first; panel < own.last; ++panel) multiply_panel(panel * panel_height);
    });
  }

  void add_partials(MatrixView<const T> partials, const Product<T>& product, Stream& on) override {
    on.synchronize();
    const std::int64_t vectors = product.y.cols();
    const std::int64_t planes = partial_planes(product);
    const auto add_leaf = [&](Range rows, std::int64_t c) {
      const bool compensated = planes > vectors;
      leaf_.add_partials(
          rows.size(), partials.cols() / planes, planes * partials.stride(), at(partials, rows, c),
          compensated ? at(partials, rows, vectors + c) : nullptr, at(product.y, rows, c),
          compensated ? at(product.error, rows, c) : nullptr);
      return fuse(leaf_, product, rows, c);
    };
    for_each_leaf<T>(team_, product.leaves, {vectors, product.active}, product.sums, add_leaf);
  }

 private:
  static std::int64_t bytes_of(MatrixView<const T> matrix) {
    return matrix.rows() * matrix.cols() * std::int64_t{sizeof(T)};
  }

  template <class Body>
  void each_column(MatrixView<T> matrix, const Body& body) {
    if (matrix.empty()) return;
    team_.share(matrix.cols(), bytes_of(matrix), [&](Range own) {
      for (std::int64_t j = own.first; j < own.last; ++j) body(j);
    });
  }

  Device& device_;
  const Team& team_;
  const LeafKernels<T>& leaf_;
  BlockedGemm<T> gemm_;
  Buffer<T> gemm_workspace_;
};

}  // namespace

template <class T>
std::unique_ptr<DenseKernels<T>> make_dense_kernels(Device& device, const Team& team,
                                                    const LeafKernels<T>& leaf) {
  return std::make_unique<CpuDenseKernels<T>>(device, team, leaf);
}

template std::unique_ptr<DenseKernels<float>> make_dense_kernels(Device&, const Team&,
                                                                 const LeafKernels<float>&);
template std::unique_ptr<DenseKernels<double>> make_dense_kernels(Device&, const Team&,
                                                                  const LeafKernels<double>&);

}  // namespace foxgrid::detail::cpu
