#include "setup/method_choice.hpp"

#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
std::string description(const Examined<T>& examined, const Lessons& lessons) {
  const MatrixProperties<T>& found = examined.properties;
  const std::string subject = examined.drops_identity_columns
                                  ? "without its rows of the identity, the matrix"
                                  : "the matrix";
  if (!lessons.latest.empty()) return lessons.latest;
  if (found.may_be_definite() && !lessons.is_indefinite)
    return fmt::format("{} is symmetric with a {} diagonal", subject,
                       examined.scaling.negates ? "negative" : "positive");
  return fmt::format("{} is {}{}", subject,
                     found.symmetric ? "symmetric but indefinite" : "not symmetric",
                     found.lacks_diagonal_entries ? ", with zeros on its diagonal" : "");
}

}  // namespace

template <class T>
MethodChoice choose_method(const SystemMatrix<T>& matrix, MatrixKind kind,
                           const Examined<T>& examined, PreconditionerKind wanted,
                           const Lessons& lessons, FactorChoice* costs) {
  const MatrixProperties<T>& found = examined.properties;
  if (kind == MatrixKind::matrix_free)
    return {Method::gmres, "nothing is known of a matrix-free operator"};
  if (found.may_be_definite() && !lessons.is_indefinite && !lessons.needs_gmres)
    return {Method::cg, description(examined, {})};

  const std::string reason = description(examined, lessons);
  if (costs != nullptr && costs->is_conceivable() && !costs->lacked_memory()) {
    costs->expect_pivoting(found.symmetric ? Pivoting::symmetric : Pivoting::general);
    if (lessons.needs_factor || found.lacks_diagonal_entries) return {Method::direct, reason};
    if (kind == MatrixKind::dense) return {Method::direct, reason + ", and it is dense"};
    if (matrix.rows().total() < least_rows_for_effort &&
        costs->suits_small_matrix(matrix.sparse_rows(), sizeof(T)))
      return {Method::direct, reason + ", and it is small enough to be factored"};
  }
  const bool is_preconditioner_definite =
      wanted <= PreconditionerKind::block_jacobi ||
      (found.has_positive_diagonal && wanted != PreconditionerKind::direct);
  if (found.symmetric && is_preconditioner_definite && !lessons.needs_gmres)
    return {Method::minres, reason};
  const bool is_risky = lessons.needs_gmres || found.symmetric || found.lacks_diagonal_entries;
  return {is_risky ? Method::gmres : Method::bicgstab, reason};
}

template MethodChoice choose_method(const SystemMatrix<float>&, MatrixKind, const Examined<float>&,
                                    PreconditionerKind, const Lessons&, FactorChoice*);
template MethodChoice choose_method(const SystemMatrix<double>&, MatrixKind,
                                    const Examined<double>&, PreconditionerKind, const Lessons&,
                                    FactorChoice*);

}  // namespace foxgrid::detail
