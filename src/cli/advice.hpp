#pragma once

#include <string>

#include "foxgrid/solver.hpp"

namespace foxgrid::cli {

// What to try after a solve that did not converge.
inline std::string advice(const SolveResult& result, const SolverSetup& setup,
                          const std::string& precision) {
  const Status status = result.status;
  const Method method = setup.options.method;
  const bool is_stationary =
      method == Method::jacobi || method == Method::gauss_seidel || method == Method::sor;
  const bool is_direct = method == Method::cholesky;
  const std::string other_method = setup.symmetric
                                       ? "try CG (--method cg) if A is positive definite"
                                       : "use a solver for nonsymmetric systems";
  if (!is_stationary && precision == "f32" && status != Status::stagnated) {
    return "A may be too ill-conditioned for f32, so try --precision f64 first";
  }
  if (result.unconstrained) {
    return "A is singular and the load is not in balance, so the structure seems unconstrained; "
           "add supports (--fixed)";
  }
  switch (status) {
    case Status::max_iterations:
      if (is_stationary) return "raise --max-iterations, or " + other_method;
      return setup.options.preconditioner != Preconditioner::amg && !is_direct
                 ? "raise --max-iterations, or try --precond amg"
                 : "raise --max-iterations, and check that A is not singular";
    case Status::stagnated:
      return std::string("loosen --rtol") + (precision == "f32" ? ", or use --precision f64" : "") +
             (is_direct ? "; if the residual is large, A is nearly singular, so check that the "
                          "structure has enough supports"
                        : "");
    case Status::diverged:
      return is_stationary
                 ? "A is not diagonally dominant enough; " + other_method
                 : "A is probably singular, so check that the structure has enough supports";
    case Status::not_positive_definite:
      return "check its signs and that the structure has enough supports, or use a solver for "
             "indefinite systems";
    default:
      return "";
  }
}

}  // namespace foxgrid::cli
