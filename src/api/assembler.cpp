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
    state_ = std::make_unique<AssemblerState<T>>(AssemblerState<T>{session, {rows, nullptr}});
  });
}

template <class T>
Assembler<T>::Assembler(const Context& context, IndexSpan own_rows) {
  using namespace detail;
  const SessionPointer& session = Access::session(context);
  session->guard([&] {
    const auto owned = std::make_shared<const OwnedRows>(session->comm(), own_rows);
    state_ = std::make_unique<AssemblerState<T>>(
        AssemblerState<T>{session, {owned->positions().total(), owned}});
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
void Assembler<T>::clear() {
  state_->elements.clear();
  state_->added = 0;
  state_->error = nullptr;
}

template <class T>
SparseMatrix<T> Assembler<T>::matrix() const {
  return state_->session->guard([&] {
    state_->refuse_bad_element();
    return detail::Access::sparse_matrix(state_->session,
                                         state_->elements.sum_matrix(*state_->session));
  });
}

template <class T>
std::vector<T> Assembler<T>::load(std::int64_t local_rows) const {
  return state_->session->guard([&] {
    state_->refuse_bad_element();
    return state_->elements.sum_load(*state_->session, local_rows);
  });
}

template class Assembler<float>;
template class Assembler<double>;

}  // namespace foxgrid
