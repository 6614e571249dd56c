#include "sparse/sparse_operator.hpp"

#include <numeric>

#include "kernels/host_lists.hpp"
#include "kernels/large_lists.hpp"

namespace foxgrid::detail {
namespace {

// The interior leaves, which neither need ghosts nor supply them, are multiplied while those are
// under way.
template <class T>
class SparseOperator final : public Operator<T> {
 public:
  template <class Given>
  SparseOperator(Runtime& runtime, const RowMatrix<Given>& a, Given factor, bool exactly_symmetric)
      : kernels_(*runtime.device().kernels<T>().sparse),
        margins_(a.numbering.margins()),
        halo_(runtime, a.column_split, a.numbering) {
    agree(runtime.comm(), [&] {
      const Leaves leaves = leaves_of(a.split, runtime.comm().rank());
      std::vector<std::int32_t> order(leaves.count());
      std::iota(order.begin(), order.end(), 0);
      std::vector<bool> is_sent(order.size());
      if (a.split == a.column_split) {
        for (const std::int32_t row : halo_.sent_rows()) is_sent[row / leaves.length] = true;
      }
      const auto is_interior = [&](std::int32_t leaf) {
        return !is_sent[leaf] && !a.needs_ghosts(leaves.rows(leaf));
      };
      interior_ = {0, runtime.host_lists().partition(order, is_interior)};
      boundary_ = {interior_.last, leaves.count()};
      if constexpr (std::is_same_v<Given, T>) {
        matrix_ = kernels_.build({a.starts, a.columns, a.values, exactly_symmetric}, factor, leaves,
                                 order);
      } else {
        std::vector<T> rounded;
        resize_large(rounded, a.values.size());
        std::transform(a.values.begin(), a.values.end(), rounded.begin(),
                       [=](Given value) { return static_cast<T>(factor * value); });
        matrix_ =
            kernels_.build({a.starts, a.columns, rounded, exactly_symmetric}, 1, leaves, order);
      }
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

  void turn_and_apply(VectorKernels<T>& vectors, const CgView<T>& cg, const Product<T>& product,
                      Stream& on) override {
    kernels_.turn_and_multiply(
        vectors, cg, *matrix_, interior_, product, [&] { halo_.start(cg.p, on); }, on);
    halo_.finish(on);
    kernels_.multiply(*matrix_, boundary_, cg.p, product, on);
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

template <class T, class Given>
std::unique_ptr<Operator<T>> make_sparse_operator(Runtime& runtime, const RowMatrix<Given>& a,
                                                  std::type_identity_t<Given> factor,
                                                  bool exactly_symmetric) {
  return std::make_unique<SparseOperator<T>>(runtime, a, factor, exactly_symmetric);
}

template std::unique_ptr<Operator<float>> make_sparse_operator(Runtime&, const RowMatrix<float>&,
                                                               float, bool);
template std::unique_ptr<Operator<float>> make_sparse_operator(Runtime&, const RowMatrix<double>&,
                                                               double, bool);
template std::unique_ptr<Operator<double>> make_sparse_operator(Runtime&, const RowMatrix<double>&,
                                                                double, bool);

}  // namespace foxgrid::detail
