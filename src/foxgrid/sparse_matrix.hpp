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
class SparseMatrix {
 public:
  // Collective. Copies this rank's rows, given as CSR with global columns. Rank 0 has the first
  // rows, rank 1 the next, and any may have none. A row's columns may come in any order, and
  // repeats are summed. Inside, the rows are dealt out anew, to balance the work.
  SparseMatrix(const Context& context, IndexSpan row_starts, IndexSpan columns,
               std::span<const T> values);
  SparseMatrix(SparseMatrix&& other) noexcept;
  SparseMatrix& operator=(SparseMatrix&& other) noexcept;
  ~SparseMatrix();

  [[nodiscard]] std::int64_t rows() const;

 private:
  friend struct detail::Access;
  explicit SparseMatrix(std::unique_ptr<detail::SparseState<T>> state);
  std::unique_ptr<detail::SparseState<T>> state_;
};

}  // namespace foxgrid
