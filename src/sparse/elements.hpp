// The contributions of finite elements, and their sums. Terms are added in the order of their
// values, so a sum does not depend on who gave them, or when.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "foxgrid/spans.hpp"
#include "mpi/runtime.hpp"
#include "mpi/split.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

template <class T>
struct Term {
  std::int64_t index;
  T value;
};

template <class T>
class Elements {
 public:
  explicit Elements(std::int64_t rows) : rows_(rows) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  // Refuses a bad element.
  void add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load);

  // Collective. This rank's part of the sums.
  [[nodiscard]] Csr<T> sum_rows(const Communicator& comm, const Split& split) const;
  [[nodiscard]] std::vector<T> sum_load(const Communicator& comm, const Split& split) const;

 private:
  std::int64_t rows_;
  std::vector<std::int64_t> unknowns_;  // each element's count, and then its unknowns
  std::vector<T> values_;
  std::vector<Term<T>> loads_;
};

}  // namespace foxgrid::detail
