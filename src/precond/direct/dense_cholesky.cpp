#include "precond/direct/dense_cholesky.hpp"

namespace foxgrid::detail {

template <class T>
void DenseCholesky<T>::require_room(Runtime& runtime, const MatrixEntries<T>& matrix) {
  const Communicator& comm = runtime.comm();
  const std::int64_t n = matrix.rows().total();
  // The matrix needs two buffers of its block's size on the way to the root. The host's
  // memory is compared as a whole, so there the block counts too.
  const double blocks = runtime.device_is_host() ? 3 : 2;
  const double copies = (comm.rank() == 0 ? 1 : 0) + blocks / comm.size();
  runtime.require_device_memory(
      copies * static_cast<double>(n) * static_cast<double>(n) * sizeof(T),
      fmt::format("Cholesky, with its dense {0} x {0} factor on one rank,", n),
      "use CG (--method cg)");
}

template <class T>
void DenseCholesky<T>::setup(const ScaledMatrix<T>& a) {
  const Communicator& comm = runtime_.comm();
  const RowPartition& rows = a.entries.rows();
  const RowPartition root = RowPartition::gather(comm, comm.rank() == 0 ? rows.total() : 0);
  auto to_root = std::make_unique<Scatter<T>>(runtime_, ScatterPlan(comm, rows, root));
  auto matrix = std::make_unique<GridMatrix<T>>(a.entries.on_root(a.factor));
  std::unique_ptr<CholeskyFactor<T>> factor;
  std::int64_t order = 0;
  agree(comm, [&] {
    if (matrix->view().local.empty()) return;
    LibraryKernels<T>& library = *runtime_.device().kernels<T>().library;
    factor = library.cholesky(matrix->view().local, runtime_.compute());
    order = factor->failing_minor().value_or(0);
  });
  comm.broadcast(order, 0);
  failing_minor_ = order > 0 ? std::optional(order) : std::nullopt;
  factor_ = std::move(factor);
  matrix_ = std::move(matrix);
  to_root_ = std::move(to_root);
}

template <class T>
void DenseCholesky<T>::reserve(std::int64_t columns) {
  to_root_->reserve(columns);
  on_root_ = Buffer<T>(runtime_.device(), factor_ ? matrix_->view().local.rows() * columns : 0);
}

template <class T>
void DenseCholesky<T>::apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns /*active*/,
                             Stream& on) {
  const MatrixView<T> whole(on_root_.span(), on_root_.size() / r.cols(), r.cols());
  to_root_->forward(r, whole, on);
  on.synchronize();
  agree(runtime_.comm(), [&] {
    if (factor_) factor_->solve(whole, on);
  });
  to_root_->backward(whole, z, on);
}

template class DenseCholesky<float>;
template class DenseCholesky<double>;

}  // namespace foxgrid::detail
