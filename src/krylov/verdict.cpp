#include "krylov/verdict.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

class Explanation {
 public:
  Explanation(const Criteria& criteria, const Ending& ending) : criteria_(criteria), end_(ending) {}

  // Without the matrix's entries, that is only likely.
  [[nodiscard]] bool is_at_rounding() const {
    constexpr double reach = 100;
    return end_.accuracy
               ? end_.residual <= reach * end_.accuracy->rounding && end_.residual > end_.goal
               : end_.phase == Phase::check && end_.residual < 1e-3;
  }

  [[nodiscard]] std::string of(Status status) const {
    if (end_.is_unbalanced) return singularity();
    switch (status) {
      case Status::max_iterations:
        return fmt::format("no convergence within the limit of {} iterations: {}", end_.iterations,
                           shortfall());
      case Status::stagnated:
        return stagnation();
      case Status::interrupted:
        return fmt::format("stopped after {} iterations: {}", end_.iterations, residual());
      case Status::diverged:
        return fmt::format("no convergence, since {} diverges: after {} iterations {} at best",
                           criteria_.iteration, end_.iterations, residual());
      case Status::not_positive_definite:
        return indefiniteness();
      case Status::breakdown:
        return fmt::format("no convergence, since {} broke down in iteration {}: {}; {}",
                           criteria_.iteration, end_.iterations + 1,
                           end_.phase == Phase::indefinite_preconditioner
                               ? "the preconditioner is not positive definite"
                               : "it would have to divide by zero, and a fresh start does not help",
                           residual());
      default:
        return "";
    }
  }

  // The error of x may be its residual times the condition number.
  [[nodiscard]] std::string warning() const {
    const double bound = end_.condition * std::max(end_.residual, end_.equilibrated_residual);
    if (end_.status != Status::converged || bound < 0.1) return "";
    return fmt::format(
        "the condition number is at least {:.1e}, so x may be far off in spite of its residual; "
        "use --method direct, or compare with a solve at a tighter --rtol",
        end_.condition);
  }

 private:
  [[nodiscard]] std::string residual() const {
    return fmt::format("the relative residual is {:.2e}", end_.residual);
  }
  [[nodiscard]] std::string shortfall() const {
    if (end_.residual > end_.goal) return fmt::format("{}, above {:.2e}", residual(), end_.goal);
    return fmt::format("{}, but {:.2e} with the rows equilibrated, above {:.2e}", residual(),
                       end_.equilibrated_residual, end_.goal);
  }

  [[nodiscard]] std::string stagnation() const {
    if (!is_at_rounding()) {
      return fmt::format("stagnated after {} iterations, since {} makes no more progress{}: {}",
                         end_.iterations, criteria_.iteration,
                         criteria_.has_callers_preconditioner ? " with this preconditioner" : "",
                         shortfall());
    }
    const std::string text = fmt::format(
        "stagnated after {} iterations, at the accuracy that rounding{} allows: {}",
        end_.iterations, criteria_.has_callers_preconditioner ? " or the preconditioner" : "",
        shortfall());
    if (!end_.accuracy) return text;
    const double error = end_.accuracy->backward_error;
    return fmt::format("{}; the backward error is {:.1e}, so {}", text, error,
                       error <= 100 * criteria_.epsilon
                           ? "x is as good as any solver could give in this precision"
                           : "another method may give a better x");
  }

  [[nodiscard]] std::string singularity() const {
    return fmt::format(
        "no convergence, since the matrix is singular and the load is not in balance: after {} "
        "iterations {} at best",
        end_.iterations, residual());
  }

  [[nodiscard]] std::string indefiniteness() const {
    if (const Breakdown& found = criteria_.breakdown; found.is_fatal()) {
      return fmt::format(
          "no solution, since the matrix is not positive definite: Cholesky fails at {}",
          found.minor
              ? fmt::format("the leading minor of order {}", *found.minor)
              : fmt::format("unknown {}, whose pivot is negative", *found.negative_pivot + 1));
    }
    return fmt::format(
        "no convergence, since the matrix is not positive definite: {}; {}",
        criteria_.negative_row
            ? fmt::format("the diagonal is negative in row {}", *criteria_.negative_row + 1)
            : fmt::format("CG found a direction with p'Ap <= 0 in iteration {}",
                          end_.iterations + 1),
        residual());
  }

  const Criteria& criteria_;
  const Ending& end_;
};

}  // namespace

ColumnResult verdict(const Criteria& criteria, const Ending& ending) {
  const Explanation explanation(criteria, ending);
  ColumnResult result;
  result.status = ending.status;
  if (ending.status == Status::breakdown && ending.accuracy && explanation.is_at_rounding())
    result.status = Status::stagnated;
  // Only the newer methods have a status for it.
  if (ending.is_unbalanced && criteria.behaviour.takes_any_norm) result.status = Status::singular;
  result.iterations = ending.iterations;
  result.relative_residual = ending.residual;
  result.message = explanation.of(result.status);
  result.condition = ending.condition;
  result.unconstrained = ending.is_unbalanced;
  if (ending.accuracy) result.backward_error = ending.accuracy->backward_error;
  result.warning = explanation.warning();
  result.gave_up = ending.phase == Phase::given_up && ending.status == Status::diverged;
  result.may_be_cured = !ending.is_unbalanced &&
                        (result.status >= Status::diverged ||
                         (result.status == Status::stagnated && !explanation.is_at_rounding()));
  return result;
}

}  // namespace foxgrid::detail
