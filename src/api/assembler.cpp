#include "foxgrid/assembler.hpp"

#include <exception>

#include "api/session.hpp"
#include "sparse/elements.hpp"

namespace foxgrid {

template <class T>
struct detail::AssemblerState {
  // Collective.
  void refuse_bad_element() const {
    agree(session->comm(), [&] {
      if (!error) return;
      const Failure failure = describe(error);
      throw Failure(failure.blame(), fmt::format("element {} of rank {}: {}", added,
                                                 session->comm().rank(), failure.what()));
    });
  }

  SessionPointer session;
  Elements<T> elements;
  std::int64_t added = 0;  // up to the first bad one
  std::exception_ptr error = {};
};

template <class T>
Assembler<T>::Assembler(const Context& context, std::int64_t rows) {
  using namespace detail;
  const SessionPointer& session = Access::session(context);
  session->guard([&] {
    require_same(session->comm(), "the number of rows", std::to_string(rows));
    if (rows < 0) throw refusal("a matrix cannot have {} rows", rows);
    state_ = std::make_unique<AssemblerState<T>>(AssemblerState<T>{session, Elements<T>(rows)});
  });
}

template <class T>
Assembler<T>::Assembler(Assembler&&) noexcept = default;
template <class T>
Assembler<T>& Assembler<T>::operator=(Assembler&&) noexcept = default;
template <class T>
Assembler<T>::~Assembler() = default;

template <class T>
void Assembler<T>::add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load) {
  if (state_->error) return;
  ++state_->added;
  try {
    state_->elements.add(unknowns, matrix, load);
  } catch (...) {
    state_->error = std::current_exception();
  }
}

template <class T>
SparseMatrix<T> Assembler<T>::matrix() const {
  using namespace detail;
  return state_->session->guard([&] {
    const Communicator& comm = state_->session->comm();
    state_->refuse_bad_element();
    const Split split = even_leaves(state_->elements.rows(), comm.size());
    return Access::sparse_matrix(state_->session, state_->elements.sum_rows(comm, split));
  });
}

template <class T>
std::vector<T> Assembler<T>::load(std::int64_t local_rows) const {
  using namespace detail;
  return state_->session->guard([&] {
    const Communicator& comm = state_->session->comm();
    state_->refuse_bad_element();
    return state_->elements.sum_load(
        comm, given_split(comm, local_rows, "the load", state_->elements.rows()));
  });
}

template class Assembler<float>;
template class Assembler<double>;

}  // namespace foxgrid
