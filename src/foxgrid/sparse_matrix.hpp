#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "foxgrid/context.hpp"
#include "foxgrid/spans.hpp"

namespace foxgrid {
namespace detail {
template <class T>
struct SparseState;
}

// A square sparse matrix of float or double, distributed by rows.
template <class T>
class FOXGRID_EXPORT SparseMatrix {
 public:
  // Collective. Copies this rank's rows, given as CSR with global columns. Rank 0 has the first
  // rows, rank 1 the next, and any may have none. A row's columns may come in any order, and
  // repeats are summed. Inside, the rows are dealt out anew, to balance the work.
  SparseMatrix(const Context& context, IndexSpan row_starts, IndexSpan columns,
               std::span<const T> values);
  // Collective. The same for any rows in any order, as a partitioner deals them out. `rows` has the
  // global number of each, and the ranks must list each once. A solver's vectors, coordinates and
  // near-null space then follow that list.
  SparseMatrix(const Context& context, IndexSpan rows, IndexSpan row_starts, IndexSpan columns,
               std::span<const T> values);
  SparseMatrix(SparseMatrix&& other) noexcept;
  SparseMatrix& operator=(SparseMatrix&& other) noexcept;
  ~SparseMatrix();

  [[nodiscard]] std::int64_t rows() const;

  // Collective. Takes new values, in the order of those that the constructor was given. A solver
  // sees them after its update().
  void set_values(std::span<const T> values);

 private:
  friend struct detail::Access;
  explicit SparseMatrix(std::unique_ptr<detail::SparseState<T>> state);
  std::unique_ptr<detail::SparseState<T>> state_;
};

}  // namespace foxgrid
