#include "sparse/elements.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

// From 0, or -1 for one that is left out.
std::int64_t unknown_at(IndexSpan unknowns, std::int64_t i) {
  return unknowns[i] < unknowns.base() ? -1 : unknowns[i] - unknowns.base();
}

// It has no branch on each value: only NaN and Inf give other than zero here.
template <class T>
bool are_finite(std::span<const T> values) {
  int others = 0;
  for (const T value : values) others |= value * 0 != 0 ? 1 : 0;
  return others == 0;
}

}  // namespace

template <class T>
void Elements<T>::List::add(IndexSpan unknowns, std::span<const T> more) {
  const auto count = narrow<std::int32_t>(unknowns.size(), "unknowns of an element");
  bool came_before = added < elements.counts.size() && elements.counts[added] == count;
  for (std::int32_t i = 0; came_before && i < count; ++i)
    came_before = elements.unknowns[added_unknowns + i] == unknown_at(unknowns, i);
  if (!came_before) {
    depart_from_plan();
    elements.counts.push_back(count);
    for (std::int32_t i = 0; i < count; ++i) elements.unknowns.push_back(unknown_at(unknowns, i));
  }
  ++added;
  added_unknowns += count;
  values.insert(values.end(), more.begin(), more.end());
}

template <class T>
void Elements<T>::List::depart_from_plan() {
  plan.reset();
  elements.counts.resize(added);
  elements.unknowns.resize(added_unknowns);
}

template <class T>
void Elements<T>::add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load) {
  const std::int64_t count = unknowns.size();
  if ((!matrix.empty() && std::ssize(matrix) != count * count) ||
      (!load.empty() && std::ssize(load) != count)) {
    throw bad_input("size mismatch: {} unknowns, {} values in the matrix, and {} in the load",
                    count, matrix.size(), load.size());
  }
  if (!are_finite(matrix) || !are_finite(load)) throw bad_input("NaN or Inf among its values");
  for (std::int64_t i = 0; i < count; ++i) {
    if (unknown_at(unknowns, i) >= rows_) {
      throw bad_input("it has the unknown {}, but the last is {}", unknowns[i],
                      rows_ - 1 + unknowns.base());
    }
  }
  if (!matrix.empty()) matrices_.add(unknowns, matrix);
  if (!load.empty()) loads_.add(unknowns, load);
}

template <class T>
void Elements<T>::clear() {
  for (List* list : {&matrices_, &loads_}) {
    // An add() that ran out of memory may have left part of an element.
    if (!list->plan) list->elements = {};
    list->added = list->added_unknowns = 0;
    list->values.clear();
  }
}

template <class T>
bool Elements<T>::plan(const Runtime& runtime, List& list, Assembled kind,
                       const RowPartition& rows) const {
  const Communicator& comm = runtime.comm();
  const bool fits =
      list.plan && list.plan->rows() == rows && list.added == list.elements.counts.size();
  if (!comm.any(!fits)) return false;
  list.depart_from_plan();
  ElementUnknowns renamed;
  if (owned_) {
    agree(comm, [&] { renamed = list.elements; });
    owned_->numbers_to_positions(comm, renamed.unknowns);
  }
  list.plan.emplace(runtime, kind, owned_ ? renamed : list.elements, rows);
  return true;
}

template <class T>
GivenMatrix<T> Elements<T>::sum_matrix(const Runtime& runtime) {
  const Communicator& comm = runtime.comm();
  if (!matrix_) matrices_.plan.reset();  // after a failure, its pattern may be gone
  std::optional<GivenMatrix<T>> matrix = std::exchange(matrix_, {});
  const bool is_new = plan(runtime, matrices_, Assembled::matrix,
                           owned_ ? owned_->positions() : even_leaves(rows_, comm.size()));
  AssemblyPlan& assembly = *matrices_.plan;
  assembly.sum(comm, matrices_.values, sums_);
  if (is_new) {
    Csr<T> csr{assembly.take_starts(), assembly.take_columns(), std::exchange(sums_, {})};
    if (owned_) owned_->positions_to_numbers(comm, csr.columns);
    matrix.emplace(runtime, std::move(csr), owned_);
  } else {
    matrix->set_values(comm, sums_);
  }
  agree(comm, [&] { matrix_ = matrix; });
  return std::move(*matrix);
}

template <class T>
std::vector<T> Elements<T>::sum_load(const Runtime& runtime, std::int64_t local_rows) {
  const RowPartition rows = given_partition(runtime.comm(), local_rows, "the load", rows_);
  if (owned_ && rows != owned_->positions())
    throw refusal("size mismatch: each rank's load must have as many rows as it listed");
  plan(runtime, loads_, Assembled::load, rows);
  std::vector<T> load;
  loads_.plan->sum(runtime.comm(), loads_.values, load);
  return load;
}

template class Elements<float>;
template class Elements<double>;

}  // namespace foxgrid::detail
