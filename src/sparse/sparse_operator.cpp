#include "sparse/sparse_operator.hpp"

#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "sparse/device_blocks.hpp"

namespace foxgrid::detail {

template <class T>
SparseOperator<T>::SparseOperator(Runtime& runtime, const DeviceRows<T>& a, T factor,
                                  SparseLayoutOptions options)
    : Operator<T>(runtime, a.rows, a.numbering.margins()),
      kernels_(*runtime.device().kernels<T>().sparse),
      options_(options),
      halo_(runtime, a.cols, a.numbering) {
  agree(runtime.comm(), [&] {
    const SetupSite site = SetupSite::on_device(runtime);
    const Leaves leaves = this->leaves();
    std::vector<std::int32_t> order(leaves.count());
    std::iota(order.begin(), order.end(), 0);
    std::vector<bool> is_boundary(order.size());
    const auto mark = [&](std::span<const std::int32_t> rows) {
      for (const std::int32_t row : rows) is_boundary[row / leaves.length] = true;
    };
    mark(site.downloaded(rows_that_need_ghosts(site, a)));
    if (a.rows == a.cols) mark(halo_.sent_rows());
    interior_ = {0, runtime.host_lists().partition(
                        order, [&](std::int32_t leaf) { return !is_boundary[leaf]; })};
    boundary_ = {interior_.last, leaves.count()};
    matrix_ = kernels_.build_from_device({a.starts.span(), a.columns.span(), a.values.span(),
                                          options.exactly_symmetric, options.updatable},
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
  const SetupSite site = SetupSite::on_device(runtime);
  const DeviceRows<Given> rows = on_site(site, a);
  if constexpr (std::is_same_v<Given, T>) {
    return std::make_unique<SparseOperator<T>>(runtime, rows, factor, options);
  } else {
    DeviceRows<T> rounded;
    agree(runtime.comm(), [&] { rounded = {rows, site.scaled<T>(rows.values, factor)}; });
    return std::make_unique<SparseOperator<T>>(runtime, rounded, T{1}, options);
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
