#include "foxgrid/sparse_matrix.hpp"

#include "api/session.hpp"

namespace foxgrid {
namespace {

// Collective.
template <class T>
auto state_from_csr(const detail::SessionPointer& session, std::optional<IndexSpan> listed,
                    IndexSpan row_starts, IndexSpan columns, std::span<const T> values) {
  using namespace detail;
  return session->guard([&] {
    const Communicator& comm = session->comm();
    require_same(comm, "the use of a list of rows", listed ? "yes" : "no");
    const auto owned = listed ? std::make_shared<const OwnedRows>(comm, *listed) : nullptr;
    const RowPartition partition =
        RowPartition::gather(comm, std::max<std::int64_t>(0, row_starts.size() - 1));
    const Range own = partition.of(comm.rank());
    Csr<T> csr;
    agree(comm, [&] {
      if (listed && listed->size() != own.size())
        throw bad_input("size mismatch: {} rows are listed, but row_starts has {}", listed->size(),
                        own.size());
    });
    agree(comm, [&] {
      const auto number = [&](std::int64_t i) {
        return owned ? owned->numbers()[i] : own.first + i;
      };
      csr = checked_csr(row_starts, columns, values, number, partition.total());
    });
    return std::make_unique<SparseState<T>>(
        SparseState<T>{session, {*session, std::move(csr), owned}, true});
  });
}

}  // namespace

template <class T>
SparseMatrix<T>::SparseMatrix(const Context& context, IndexSpan row_starts, IndexSpan columns,
                              std::span<const T> values)
    : state_(state_from_csr(detail::Access::session(context), std::nullopt, row_starts, columns,
                            values)) {}

template <class T>
SparseMatrix<T>::SparseMatrix(const Context& context, IndexSpan rows, IndexSpan row_starts,
                              IndexSpan columns, std::span<const T> values)
    : state_(state_from_csr(detail::Access::session(context), rows, row_starts, columns, values)) {}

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
  return state_->matrix.rows().partition.total();
}

template <class T>
void SparseMatrix<T>::set_values(std::span<const T> values) {
  state_->session->guard([&] {
    if (!state_->is_callers_csr)
      throw detail::refusal("only a matrix that was made from CSR takes new values");
    state_->matrix.set_values(state_->session->comm(), values);
  });
}

template class SparseMatrix<float>;
template class SparseMatrix<double>;

}  // namespace foxgrid
