#include "sparse/sparse_operator.hpp"

#include <numeric>

#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {

template <class T>
SparseOperator<T>::SparseOperator(Runtime& runtime, const RowPattern& a, std::span<const T> values,
                                  T factor, SparseLayoutOptions options)
    : Operator<T>(runtime, a.partition, a.numbering.margins()),
      kernels_(*runtime.device().kernels<T>().sparse),
      options_(options),
      halo_(runtime, a.column_partition, a.numbering) {
  agree(runtime.comm(), [&] {
    const Leaves leaves = this->leaves();
    std::vector<std::int32_t> order(leaves.count());
    std::iota(order.begin(), order.end(), 0);
    std::vector<bool> is_sent(order.size());
    if (a.partition == a.column_partition) {
      for (const std::int32_t row : halo_.sent_rows()) is_sent[row / leaves.length] = true;
    }
    const auto is_interior = [&](std::int32_t leaf) {
      return !is_sent[leaf] && !a.needs_ghosts(leaves.rows(leaf));
    };
    interior_ = {0, runtime.host_lists().partition(order, is_interior)};
    boundary_ = {interior_.last, leaves.count()};
    matrix_ =
        kernels_.build({a.starts, a.columns, values, options.exactly_symmetric, options.updatable},
                       factor, leaves, order);
  });
}

template <class T>
void SparseOperator<T>::apply(MatrixView<T> x, const Product<T>& product, Stream& on) {
  halo_.start(x, on);
  kernels_.multiply(*matrix_, interior_, x, product, on);
  halo_.finish(on);
  kernels_.multiply(*matrix_, boundary_, x, product, on);
}

template <class T>
void SparseOperator<T>::apply_after(DeferredStep& step, MatrixView<T> x, const Product<T>& product,
                                    Stream& on) {
  kernels_.multiply_after(
      step, *matrix_, interior_, x, product, [&] { halo_.start(x, on); }, on);
  halo_.finish(on);
  kernels_.multiply(*matrix_, boundary_, x, product, on);
}

template <class T, class Given>
std::unique_ptr<Operator<T>> make_sparse_operator(Runtime& runtime, const RowMatrix<Given>& a,
                                                  std::type_identity_t<Given> factor,
                                                  SparseLayoutOptions options) {
  if constexpr (std::is_same_v<Given, T>) {
    return std::make_unique<SparseOperator<T>>(runtime, a, a.values, factor, options);
  } else {
    std::vector<T> rounded;
    agree(runtime.comm(), [&] { resize_large(rounded, a.values.size()); });
    std::transform(a.values.begin(), a.values.end(), rounded.begin(),
                   [=](Given value) { return static_cast<T>(factor * value); });
    return std::make_unique<SparseOperator<T>>(runtime, a, rounded, T{1}, options);
  }
}

template class SparseOperator<float>;
template class SparseOperator<double>;
template std::unique_ptr<Operator<float>> make_sparse_operator(Runtime&, const RowMatrix<float>&,
                                                               float, SparseLayoutOptions);
template std::unique_ptr<Operator<float>> make_sparse_operator(Runtime&, const RowMatrix<double>&,
                                                               double, SparseLayoutOptions);
template std::unique_ptr<Operator<double>> make_sparse_operator(Runtime&, const RowMatrix<double>&,
                                                                double, SparseLayoutOptions);

}  // namespace foxgrid::detail
