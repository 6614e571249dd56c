#include "setup/matrix_properties.hpp"

#include "setup/entry_checks.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
std::optional<Asymmetry> first_asymmetry(const Communicator& comm, const SymmetryCheck& own) {
  if (!comm.any(own.first.has_value())) return std::nullopt;
  AsymmetrySearch<T> search;
  for (const auto& pair : comm.allgather(own.first)) {
    if (pair) search.keep(*pair);
  }
  return search.result().first;
}

template <class T>
[[noreturn]] void refuse_asymmetry(const Asymmetry& pair, bool one_triangle,
                                   const MethodTraits& method) {
  throw refusal(
      "the matrix is not symmetric, as {5} needs: A({0},{1}) = {2}, but A({1},{0}) = {3}; {4}",
      pair.row + 1, pair.col + 1, static_cast<T>(pair.upper), static_cast<T>(pair.lower),
      one_triangle ? "it holds only one triangle, so mirror it (--symmetric)"
                   : "use --method auto, which takes any matrix",
      method.name);
}

template <class T>
void refuse_zeros(const Communicator& comm, const RowPartition& rows,
                  const RowStatistics<T>& statistics, const SolverOptions& options) {
  const bool needs_diagonal = method_traits(options.method).needs_diagonal ||
                              options.preconditioner == PreconditionerKind::ssor ||
                              options.preconditioner == PreconditionerKind::amg;
  const auto row = first_row_where(comm, rows, statistics.diagonal, [&](const T& d) {
    return d == 0 &&
           (needs_diagonal || statistics.largest_other[&d - statistics.diagonal.data()] == 0);
  });
  if (!row) return;
  throw refusal(
      "zero or missing diagonal in row {}{}{}; check that every unknown belongs to an element{}",
      *row + 1, std::is_same_v<T, float> ? ", or one too small for f32" : "",
      needs_diagonal ? "" : ", which is empty",
      !needs_diagonal                                ? ""
      : method_traits(options.method).needs_diagonal ? ", or use --method auto"
                                                     : ", or use --precond auto");
}

// A row whose diagonal is of no use gets its size in that place. So does any weak one if nothing
// divides by it.
template <class T>
void stand_in_for_diagonal(RowStatistics<T>& statistics, bool divides) {
  for (std::size_t row = 0; row < statistics.diagonal.size(); ++row) {
    T& diagonal = statistics.diagonal[row];
    const T other = statistics.largest_other[row];
    if (!divides) diagonal = std::max(std::abs(diagonal), other);
    if (std::abs(diagonal) <= std::numeric_limits<T>::epsilon() * other) diagonal = other;
  }
}

}  // namespace

template <class T>
MatrixProperties<T> check_matrix(const Communicator& comm, const SystemMatrix<T>& matrix,
                                 const SolverOptions& options) {
  const MethodTraits& method = method_traits(options.method);
  const RowPartition& rows = matrix.rows();
  MatrixProperties<T> found{matrix.row_statistics()};
  const std::vector<T>& diagonal = found.statistics.diagonal;
  std::array<std::int64_t, 6> counts{0, 0, 0, 0, found.statistics.below, found.statistics.above};
  auto& [zeros, negatives, lost, alone, below, above] = counts;
  for (std::size_t row = 0; row < diagonal.size(); ++row) {
    const T other = found.statistics.largest_other[row];
    zeros += diagonal[row] == 0 ? 1 : 0;
    negatives += diagonal[row] < 0 ? 1 : 0;
    lost += std::abs(diagonal[row]) <= std::numeric_limits<T>::epsilon() * other ? 1 : 0;
    alone += other == 0 ? 1 : 0;
  }
  comm.reduce(std::span<std::int64_t>(counts), MPI_SUM);
  if (zeros > 0) refuse_zeros(comm, rows, found.statistics, options);
  if (negatives > 0)
    found.negative_row = first_row_where(comm, rows, diagonal, [](T d) { return d < 0; });
  found.nonzeros = below + rows.total() - zeros + above;
  found.has_positive_diagonal = zeros + negatives == 0;
  found.has_negative_diagonal = negatives > 0 && negatives == rows.total() && lost == 0;
  found.lacks_diagonal_entries = lost > 0;
  found.identity_rows = matrix.kind() == MatrixKind::matrix_free ? 0 : alone;
  found.checksum = comm.reduced(found.statistics.checksum, MPI_SUM);
  const SymmetryCheck symmetry = matrix.check_symmetry(found.statistics, method.needs_symmetry);
  const std::optional<Asymmetry> pair = first_asymmetry<T>(comm, symmetry);
  found.symmetric = !pair;
  found.exactly_symmetric = !comm.any(!symmetry.exact);
  found.is_triangular = pair && (below == 0) != (above == 0);
  if (pair && method.needs_symmetry) refuse_asymmetry<T>(*pair, found.is_triangular, method);
  if (!method.needs_diagonal && (lost > 0 || !method.takes_preconditioner))
    stand_in_for_diagonal(found.statistics, method.takes_preconditioner);
  return found;
}

template MatrixProperties<float> check_matrix(const Communicator&, const SystemMatrix<float>&,
                                              const SolverOptions&);
template MatrixProperties<double> check_matrix(const Communicator&, const SystemMatrix<double>&,
                                               const SolverOptions&);

}  // namespace foxgrid::detail
