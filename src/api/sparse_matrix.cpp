#include "foxgrid/sparse_matrix.hpp"

#include "api/session.hpp"
#include "kernels/host_lists.hpp"

namespace foxgrid {

template <class T>
SparseMatrix<T>::SparseMatrix(const Context& context, IndexSpan row_starts, IndexSpan columns,
                              std::span<const T> values) {
  using namespace detail;
  const SessionPointer& session = Access::session(context);
  *this = session->guard([&] {
    const Communicator& comm = session->comm();
    const Split split = Split::gather(comm, std::max<std::int64_t>(0, row_starts.size() - 1));
    Csr<T> rows;
    agree(comm, [&] {
      rows = checked_csr(row_starts, columns, values, split.of(comm.rank()).first, split.total());
      sort_and_merge(session->host_lists(), rows);
    });
    return Access::sparse_matrix(session, std::move(rows));
  });
}

template <class T>
SparseMatrix<T>::SparseMatrix(std::unique_ptr<detail::SparseState<T>> state)
    : state_(std::move(state)) {}
template <class T>
SparseMatrix<T>::SparseMatrix(SparseMatrix&&) noexcept = default;
template <class T>
SparseMatrix<T>& SparseMatrix<T>::operator=(SparseMatrix&&) noexcept = default;
template <class T>
SparseMatrix<T>::~SparseMatrix() = default;

template <class T>
std::int64_t SparseMatrix<T>::rows() const {
  return state_->matrix.split.total();
}

template class SparseMatrix<float>;
template class SparseMatrix<double>;

}  // namespace foxgrid
