#include "dense/dense_operator.hpp"

#include "kernels/dense/dense_kernels.hpp"

namespace foxgrid::detail {
namespace {

// Each leaf of columns costs a partial sum for every row, so there are few.
std::int64_t leaf_columns_for(std::int64_t n) {
  constexpr std::int64_t most_leaves = 64;
  return std::max(leaf_length_for(n), round_up(ceil_div(n, most_leaves), leaf_length_for(n)));
}

template <class T>
class DenseOperator final : public Operator<T> {
 public:
  DenseOperator(Runtime& runtime, GridView<const T> a, T factor, DenseKernel kernel)
      : Operator<T>(runtime, vector_partition(a.layout)),
        runtime_(runtime),
        grid_(runtime.grid(a.layout.rows.parts)),
        kernels_(*runtime.device().kernels<T>().dense),
        layout_(a.layout),
        leaf_columns_(leaf_columns_for(a.layout.cols.size)) {
    agree(runtime.comm(), [&] {
      matrix_ = kernels_.build(a.local, factor, kernel, runtime.compute());
      runtime.compute().synchronize();
    });
  }

  [[nodiscard]] std::int64_t bytes() const override { return matrix_->bytes(); }

  void reserve(std::int64_t columns) override {
    if (columns <= columns_) return;
    const std::int64_t planes = 2 * columns;
    Device& device = runtime_.device();
    columns_ = 0;
    x_ = Buffer<T>(device, layout_.cols.count() * columns);
    outgoing_ =
        Buffer<T>(device, padded(layout_.rows.range()) * leaves_of(grid_.col()).size() * planes);
    partials_ = Buffer<T>(device, padded(rows_of(grid_.col())) * all_leaves() * planes);
    sends_.reserve(grid_.cols() * columns);
    receives_.reserve(grid_.cols() * columns);
    columns_ = columns;
  }

  void apply(MatrixView<T> x, const Product<T>& product, Stream& on) override {
    const MatrixView<T> block_x(x_.span(), layout_.cols.count(), x.cols());
    spread(x, block_x, on);
    kernels_.add_partials(exchange_partials(block_x, product, on), product, on);
  }

 private:
  // Each process row hands its part of x to the process column that multiplies it, and there it
  // is broadcast.
  void spread(MatrixView<T> x, MatrixView<T> block_x, Stream& on) {
    const Range own = rows_of(grid_.col());
    const Range columns = layout_.cols.range();
    const auto cut = [](MatrixView<T> vectors, Range held, Range wanted) {
      const Range common = overlap(held, wanted);
      return vectors.row_range(common.empty() ? 0 : common.first - held.first, common.size());
    };
    sends_.clear();
    receives_.clear();
    for (int q = 0; q < grid_.cols(); ++q) {
      const MatrixView<T> out = cut(x, own, layout_.cols.at(q).range());
      const MatrixView<T> in = cut(block_x, columns, rows_of(q));
      if (q == grid_.col()) {
        kernels_.gather(out, {0, out.rows()}, {0, out.cols()}, in, on);
        continue;
      }
      for (std::int64_t c = 0; c < x.cols(); ++c) {
        sends_.push_back({q, readable_bytes(out.column(c))});
        receives_.push_back({q, writable_bytes(in.column(c))});
      }
    }
    grid_.along_row().exchange(sends_, receives_, on);
    runtime_.network().together(on, [&] {
      for (int p = 0; p < grid_.rows(); ++p) {
        const MatrixView<T> part = cut(block_x, columns, layout_.rows.at(p).range());
        for (std::int64_t c = 0; c < x.cols(); ++c) {
          grid_.along_column().broadcast(writable_bytes(part.column(c)), p, on);
        }
      }
    });
  }

  // Multiplies the block, and returns the partial sums of this rank's rows from all leaves.
  MatrixView<T> exchange_partials(MatrixView<T> block_x, const Product<T>& product, Stream& on) {
    const std::int64_t planes = partial_planes(product);
    const std::int64_t own_columns = leaves_of(grid_.col()).size() * planes;
    const MatrixView<T> partials(partials_.span(), padded(rows_of(grid_.col())),
                                 all_leaves() * planes);
    sends_.clear();
    receives_.clear();
    std::int64_t first_row = 0;
    for (int q = 0; q < grid_.cols(); ++q) {
      const Range rows{first_row, first_row + padded(rows_of(q))};
      first_row = rows.last;
      const MatrixView<T> in =
          partials.columns(leaves_of(q).first * planes, leaves_of(q).size() * planes);
      MatrixView<T> out = in;
      if (q != grid_.col()) {
        out = {outgoing_.span().subspan(rows.first * own_columns, rows.size() * own_columns),
               rows.size(), own_columns};
        sends_.push_back({q, readable_bytes(out.flat())});
        receives_.push_back({q, writable_bytes(in.flat())});
      }
      kernels_.partial_products(*matrix_, rows, leaf_columns_, block_x, product, out, on);
    }
    grid_.along_row().exchange(sends_, receives_, on);
    return partials;
  }

  static std::int64_t padded(Range rows) { return round_up(rows.size(), leaf_unit); }
  // The vectors' rows on rank q of this process row.
  [[nodiscard]] Range rows_of(int q) const {
    return this->rows().of(grid_.row() * grid_.cols() + q);
  }
  [[nodiscard]] Range leaves_of(int q) const {
    const Range columns = layout_.cols.at(q).range();
    return {ceil_div(columns.first, leaf_columns_), ceil_div(columns.last, leaf_columns_)};
  }
  [[nodiscard]] std::int64_t all_leaves() const {
    return ceil_div(layout_.cols.size, leaf_columns_);
  }

  Runtime& runtime_;
  const ProcessGrid& grid_;
  DenseKernels<T>& kernels_;
  BlockCyclic layout_;
  std::int64_t leaf_columns_;
  std::unique_ptr<DeviceMatrix> matrix_;
  std::int64_t columns_ = 0;
  Buffer<T> x_;
  Buffer<T> outgoing_;
  Buffer<T> partials_;
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
};

}  // namespace

BlockCyclic operator_layout(const BlockCyclic& given) {
  const std::int64_t n = given.rows.size;
  return {Axis::checkerboard(n, given.rows.parts, given.rows.own, leaf_length_for(n)),
          Axis::checkerboard(n, given.cols.parts, given.cols.own, leaf_columns_for(n))};
}

RowPartition vector_partition(const BlockCyclic& layout) {
  const std::int64_t length = leaf_length_for(layout.rows.size);
  std::vector<std::int64_t> starts;
  for (int p = 0; p < layout.rows.parts; ++p) {
    const Range rows = layout.rows.at(p).range();
    for (int q = 0; q < layout.cols.parts; ++q) {
      const Range leaves = even_share(ceil_div(rows.size(), length), q, layout.cols.parts);
      starts.push_back(std::min(rows.last, rows.first + leaves.first * length));
    }
  }
  starts.push_back(layout.rows.size);
  return RowPartition(std::move(starts));
}

template <class T>
std::unique_ptr<Operator<T>> make_dense_operator(Runtime& runtime, GridView<const T> a, T factor,
                                                 DenseKernel kernel) {
  return std::make_unique<DenseOperator<T>>(runtime, a, factor, kernel);
}

template std::unique_ptr<Operator<float>> make_dense_operator(Runtime&, GridView<const float>,
                                                              float, DenseKernel);
template std::unique_ptr<Operator<double>> make_dense_operator(Runtime&, GridView<const double>,
                                                               double, DenseKernel);

}  // namespace foxgrid::detail
