#include "sparse/sparse_operator.hpp"

#include <numeric>

#include "kernels/host_lists.hpp"

namespace foxgrid::detail {
namespace {

// The interior leaves are multiplied while the ghosts are under way.
template <class T>
class SparseOperator final : public Operator<T> {
 public:
  SparseOperator(Runtime& runtime, const RowMatrix<T>& a, T factor, bool exactly_symmetric)
      : kernels_(*runtime.device().kernels<T>().sparse),
        margins_(a.numbering.margins()),
        halo_(runtime, a.column_split, a.numbering) {
    agree(runtime.comm(), [&] {
      const Leaves leaves = leaves_of(a.split, runtime.comm().rank());
      std::vector<std::int32_t> order(leaves.count());
      std::iota(order.begin(), order.end(), 0);
      const auto is_interior = [&](std::int32_t leaf) {
        return !a.needs_ghosts(leaves.rows(leaf));
      };
      interior_ = {0, runtime.host_lists().partition(order, is_interior)};
      boundary_ = {interior_.last, leaves.count()};
      matrix_ =
          kernels_.build({a.starts, a.columns, a.values, exactly_symmetric}, factor, leaves, order);
    });
  }

  [[nodiscard]] Margins margins() const override { return margins_; }
  [[nodiscard]] std::int64_t bytes() const override { return matrix_->bytes(); }
  void reserve(std::int64_t columns) override { halo_.reserve(columns); }

  void apply(MatrixView<T> x, const Product<T>& product, Stream& on) override {
    halo_.start(x, on);
    kernels_.multiply(*matrix_, interior_, x, product, on);
    halo_.finish(on);
    kernels_.multiply(*matrix_, boundary_, x, product, on);
  }

 private:
  SparseKernels<T>& kernels_;
  Margins margins_;
  Halo<T> halo_;
  Range interior_;
  Range boundary_;
  std::unique_ptr<DeviceMatrix> matrix_;
};

}  // namespace

template <class T>
std::unique_ptr<Operator<T>> make_sparse_operator(Runtime& runtime, const RowMatrix<T>& a, T factor,
                                                  bool exactly_symmetric) {
  return std::make_unique<SparseOperator<T>>(runtime, a, factor, exactly_symmetric);
}

template std::unique_ptr<Operator<float>> make_sparse_operator(Runtime&, const RowMatrix<float>&,
                                                               float, bool);
template std::unique_ptr<Operator<double>> make_sparse_operator(Runtime&, const RowMatrix<double>&,
                                                                double, bool);

}  // namespace foxgrid::detail
