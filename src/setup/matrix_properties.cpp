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
                   : "try --method direct, --method gauss-seidel or --method jacobi",
      method.name);
}

}  // namespace

template <class T>
MatrixProperties<T> check_matrix(const Communicator& comm, const SystemMatrix<T>& matrix,
                                 const MethodTraits& method) {
  const RowPartition& rows = matrix.rows();
  MatrixProperties<T> found{matrix.row_statistics()};
  std::vector<T>& diagonal = found.statistics.diagonal;
  const std::int64_t zeros = comm.reduced(std::count(diagonal.begin(), diagonal.end(), 0), MPI_SUM);
  if (zeros > 0 && method.needs_diagonal) {
    const auto row = first_row_where(comm, rows, diagonal, [](T d) { return d == 0; });
    throw refusal(
        "zero or missing diagonal in row {}{}; check that every unknown belongs to an element, or "
        "use --method direct",
        *row + 1, std::is_same_v<T, float> ? ", or one too small for f32" : "");
  }
  found.negative_row = first_row_where(comm, rows, diagonal, [](T d) { return d < 0; });
  const std::int64_t below = comm.reduced(found.statistics.below, MPI_SUM);
  const std::int64_t above = comm.reduced(found.statistics.above, MPI_SUM);
  found.nonzeros = below + rows.total() - zeros + above;
  found.has_positive_diagonal = zeros == 0 && !found.negative_row;
  found.checksum = comm.reduced(found.statistics.checksum, MPI_SUM);
  const SymmetryCheck symmetry = matrix.check_symmetry(diagonal);
  const std::optional<Asymmetry> pair = first_asymmetry<T>(comm, symmetry);
  found.symmetric = !pair;
  found.exactly_symmetric = !comm.any(!symmetry.exact);
  if (pair && method.needs_symmetry) refuse_asymmetry<T>(*pair, below == 0 || above == 0, method);
  // A diagonal that nothing divides by only gives its row a scale.
  for (std::size_t row = 0; row < diagonal.size() && !method.needs_diagonal; ++row) {
    const T size = std::max(std::abs(diagonal[row]), found.statistics.largest_other[row]);
    diagonal[row] = size > 0 ? size : 1;
  }
  return found;
}

template MatrixProperties<float> check_matrix(const Communicator&, const SystemMatrix<float>&,
                                              const MethodTraits&);
template MatrixProperties<double> check_matrix(const Communicator&, const SystemMatrix<double>&,
                                               const MethodTraits&);

}  // namespace foxgrid::detail
