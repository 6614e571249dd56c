#include "setup/ladder.hpp"

#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

// A multigrid that would need so many is of no use.
constexpr double most_unproven_iterations = 300;

}  // namespace

template <class T>
bool Ladder<T>::has_stronger_preconditioner() const {
  // A factor of an indefinite matrix is of no use to MINRES itself.
  const bool is_bound_to_minres = requested_.method == Method::minres && !may_be_definite_;
  return history_.factor && !present_.factor && !history_.is_well_conditioned &&
         !is_bound_to_minres && method_traits(present_.options.method).takes_preconditioner &&
         (history_.spurned_complexity > 0 || has_unproven_multigrid() ||
          history_.factor->is_conceivable());
}

template <class T>
bool Ladder<T>::stronger_one_beats(const RowPattern& a, double iterations) {
  FactorChoice& costs = *history_.factor;
  const bool is_elaborate = present_.options.preconditioner > PreconditionerKind::block_jacobi;
  if (history_.spurned_complexity > 0)
    return costs.multigrid_beats_iterations(history_.spurned_complexity, iterations, is_elaborate);
  if (has_unproven_multigrid() && iterations >= most_unproven_iterations) return true;
  return costs.beats_iterations(a, sizeof(T), iterations, is_elaborate);
}

template <class T>
void Ladder<T>::learn_from_slowness(const RowPattern& a) {
  Lessons& lessons = history_.lessons;
  if (history_.spurned_complexity > 0) {
    lessons.needs_multigrid = true;
  } else if (has_unproven_multigrid() &&
             !history_.factor->beats_iterations(a, sizeof(T), most_unproven_iterations, true)) {
    lessons.needs_gmres = true;
    lessons.latest = "multigrid did not help, and a factorization would cost too much";
  } else {
    lessons.needs_factor = true;
    lessons.latest = fmt::format("{} was so slow that a factorization costs less",
                                 method_traits(present_.options.method).name);
  }
}

template <class T>
bool Ladder<T>::may_change_method_after(Status failure) const {
  return history_.may_change_method && !requested_.iterations &&
         present_.options.method != Method::direct &&
         (!present_.factor || failure == Status::not_positive_definite);
}

template <class T>
bool Ladder<T>::learn_from_failure(Status failure, bool has_matrix) {
  const Method method = present_.options.method;
  Lessons& lessons = history_.lessons;
  const bool may_factor = has_matrix && has_stronger_preconditioner() && !lessons.needs_factor &&
                          history_.factor->is_conceivable() && !history_.factor->lacked_memory();
  if (method == Method::gmres && !may_factor) return false;
  if (failure == Status::not_positive_definite && !lessons.is_indefinite) {
    lessons.is_indefinite = true;
    lessons.latest = "CG found that the matrix is indefinite";
    return true;
  }
  // ILU is tried before a factorization at any cost.
  (may_factor && method != Method::bicgstab ? lessons.needs_factor : lessons.needs_gmres) = true;
  lessons.latest =
      fmt::format("{} with the preconditioner {} failed ({})", method_traits(method).name,
                  to_string(present_.options.preconditioner), to_string(failure));
  return true;
}

template class Ladder<float>;
template class Ladder<double>;

}  // namespace foxgrid::detail
