#include "setup/examination.hpp"

#include "mpi/ghosts.hpp"
#include "setup/sparse_system.hpp"

namespace foxgrid::detail {

template <class T>
RowMatrix<T> without_identity_columns(const Runtime& runtime, const RowMatrix<T>& a,
                                      std::vector<T>& diagonal) {
  const Communicator& comm = runtime.comm();
  RowMatrix<T> rest;
  WithGhosts<T> alone;
  bool has_positive_rows = false;
  agree(comm, [&] {
    rest = a;
    alone = {a.numbering, 0};
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      const auto values =
          std::span(a.values).subspan(a.starts[row], a.starts[row + 1] - a.starts[row]);
      if (std::count(values.begin(), values.end(), 0) + 1 == std::ssize(values))
        alone[row] = a.diagonal(row);
      has_positive_rows = has_positive_rows || (alone[row] == 0 && a.diagonal(row) > 0);
    }
    diagonal.assign(&alone[0], &alone[a.numbering.padded_size()]);
  });
  alone.fill(comm, HaloPlan(runtime, a.partition, a.numbering));
  const T sign = comm.any(has_positive_rows) ? 1 : -1;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      if (alone[a.columns[e]] != 0)
        rest.values[e] = a.columns[e] == row ? sign * std::abs(a.values[e]) : 0;
    }
  }
  return rest;
}

template <class T>
Examined<T> examine_matrix(Runtime& runtime, const SystemMatrix<T>& matrix,
                           const SolverOptions& options, bool may_reshape) {
  const Communicator& comm = runtime.comm();
  const MethodTraits& method = method_traits(options.method);
  const bool is_automatic = options.method == Method::automatic;
  Examined<T> examined{check_matrix(comm, matrix, options), {}};
  MatrixProperties<T>& found = examined.properties;
  if (is_automatic && found.is_triangular) {
    throw refusal(
        "the matrix is not symmetric, since it holds only one triangle; mirror it (--symmetric), "
        "or if it is meant to be triangular, name a --method such as direct");
  }
  const auto suits_cg = [](const MatrixProperties<T>& of) {
    return of.symmetric && (of.has_positive_diagonal || of.has_negative_diagonal);
  };
  if (may_reshape && is_automatic && found.identity_rows > 0 && !found.lacks_diagonal_entries &&
      !suits_cg(found)) {
    std::vector<T> diagonal;
    const RowMatrix<T> rest = without_identity_columns(runtime, matrix.sparse_rows(), diagonal);
    MatrixProperties<T> of_rest =
        check_matrix(comm, SparseSystem<T>(runtime, rest), {.method = Method::gmres});
    examined.drops_identity_columns = suits_cg(of_rest);
    std::tie(of_rest.nonzeros, of_rest.checksum, of_rest.identity_rows) =
        std::tie(found.nonzeros, found.checksum, found.identity_rows);
    if (examined.drops_identity_columns) found = std::move(of_rest);
  }
  const bool negates = may_reshape && found.has_negative_diagonal && method.takes_preconditioner &&
                       !method.needs_definiteness;
  if (negates) {
    found.negative_row.reset();
    std::swap(found.has_positive_diagonal, found.has_negative_diagonal);
  }
  const bool divides =
      !method.takes_preconditioner || options.preconditioner != PreconditionerKind::none;
  examined.scaling = choose_scaling(comm, matrix.rows(), found.statistics, divides, negates);
  return examined;
}

template RowMatrix<float> without_identity_columns(const Runtime&, const RowMatrix<float>&,
                                                   std::vector<float>&);
template RowMatrix<double> without_identity_columns(const Runtime&, const RowMatrix<double>&,
                                                    std::vector<double>&);
template Examined<float> examine_matrix(Runtime&, const SystemMatrix<float>&, const SolverOptions&,
                                        bool);
template Examined<double> examine_matrix(Runtime&, const SystemMatrix<double>&,
                                         const SolverOptions&, bool);

}  // namespace foxgrid::detail
