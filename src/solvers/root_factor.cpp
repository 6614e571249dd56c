#include "solvers/root_factor.hpp"

namespace foxgrid::detail {

template <class T>
void RootFactor<T>::require_room(Runtime& runtime, const SystemMatrix<T>& matrix) {
  const Communicator& comm = runtime.comm();
  const std::int64_t n = matrix.rows().total();
  // A dense matrix needs two buffers of its block's size on the way to the root. The host's
  // memory is compared as a whole, so there the block counts too.
  const double blocks = !matrix.is_sparse() ? (runtime.device_is_host() ? 3 : 2) : 0;
  const double copies = (comm.rank() == 0 ? 1 : 0) + blocks / comm.size();
  runtime.require_device_memory(
      copies * static_cast<double>(n) * static_cast<double>(n) * sizeof(T),
      fmt::format("Cholesky, with its dense {0} x {0} factor on one rank,", n),
      "use CG (--method cg)");
}

template <class T>
RootFactor<T>::RootFactor(Runtime& runtime, const SystemMatrix<T>& matrix, T factor)
    : runtime_(runtime), rows_(matrix.rows()), matrix_(matrix.on_root(factor)) {
  std::int64_t order = 0;
  agree(runtime.comm(), [&] {
    if (matrix_.view().local.empty()) return;
    LibraryKernels<T>& library = *runtime.device().kernels<T>().library;
    factor_ = library.cholesky(matrix_.view().local, runtime.compute());
    order = factor_->failing_minor().value_or(0);
  });
  runtime.comm().broadcast(order, 0);
  if (order > 0) failing_minor_ = order;
}

template <class T>
std::int64_t RootFactor<T>::scratch_size(std::int64_t columns) const {
  return factor_ ? rows_.total() * columns : 0;
}

template <class T>
void RootFactor<T>::solve(MatrixView<T> b, DeviceSpan<T> scratch, Stream& on) {
  const MatrixView<T> whole(scratch, factor_ ? rows_.total() : 0, b.cols());
  move(Way::to_root, b, whole, on);
  agree(runtime_.comm(), [&] {
    if (factor_) factor_->solve(whole, on);
  });
  move(Way::from_root, b, whole, on);
}

template <class T>
void RootFactor<T>::move(Way way, MatrixView<T> own, MatrixView<T> whole, Stream& on) {
  const Communicator& comm = runtime_.comm();
  const bool gathers = way == Way::to_root;
  std::vector<Send> sends;
  std::vector<Receive> receives;
  const auto transfer = [&](bool is_sent, int peer, DeviceSpan<T> values) {
    if (is_sent) return sends.push_back({peer, readable_bytes(values)});
    receives.push_back({peer, writable_bytes(values)});
  };
  for (std::int64_t c = 0; c < own.cols(); ++c) {
    const DeviceSpan<T> part = own.column(c).subspan(0, rows_.of(comm.rank()).size());
    if (comm.rank() != 0) {
      transfer(gathers, 0, part);
      continue;
    }
    const DeviceSpan<T> all = whole.column(c);
    runtime_.device().copy_within((gathers ? part : all).data(), (gathers ? all : part).data(),
                                  part.bytes(), on);
    for (int peer = 1; peer < comm.size(); ++peer) {
      transfer(!gathers, peer, all.subspan(rows_.of(peer).first, rows_.of(peer).size()));
    }
  }
  runtime_.transport().exchange(sends, receives, on);
  on.synchronize();
}

template class RootFactor<float>;
template class RootFactor<double>;

}  // namespace foxgrid::detail
