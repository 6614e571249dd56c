// What the checks of a matrix found.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "krylov/methods.hpp"
#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

template <class T>
struct MatrixProperties {
  RowStatistics<T> statistics;
  std::optional<std::int64_t> negative_row = {};  // the first with a negative diagonal
  std::int64_t nonzeros = 0;
  std::uint64_t checksum = 0;
  bool symmetric = false;  // to rounding
  bool exactly_symmetric = false;
  bool has_positive_diagonal = false;
  bool has_negative_diagonal = false;   // in every row
  bool lacks_diagonal_entries = false;  // some are zero, or lost beside their rows
  bool is_triangular = false;           // and not diagonal
  std::int64_t identity_rows = 0;       // that have only a diagonal entry

  [[nodiscard]] bool may_be_definite() const { return symmetric && has_positive_diagonal; }
};

// Collective. Refuses a matrix that the method or the preconditioner cannot work on.
template <class T>
MatrixProperties<T> check_matrix(const Communicator& comm, const SystemMatrix<T>& matrix,
                                 const SolverOptions& options);

// Collective. The first global row whose value passes the test.
template <class T, class Test>
std::optional<std::int64_t> first_row_where(const Communicator& comm, const RowPartition& rows,
                                            const std::vector<T>& values, const Test& test) {
  const auto found = std::find_if(values.begin(), values.end(), test);
  const std::int64_t own = rows.of(comm.rank()).first + (found - values.begin());
  const std::int64_t first = comm.reduced(found == values.end() ? rows.total() : own, MPI_MIN);
  return first < rows.total() ? std::optional(first) : std::nullopt;
}

}  // namespace foxgrid::detail
