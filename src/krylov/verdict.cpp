#include "krylov/verdict.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

class Explanation {
 public:
  Explanation(const Criteria& criteria, const Ending& ending) : criteria_(criteria), end_(ending) {}

  [[nodiscard]] bool is_as_supported() const {
    return end_.status == Status::converged && end_.residual > end_.goal && end_.free_load > 2;
  }

  // Without the matrix's entries, that is only likely.
  [[nodiscard]] bool is_at_rounding() const {
    constexpr double reach = 100;
    if (end_.has_blown_up) return false;
    return end_.accuracy
               ? end_.residual <= reach * end_.accuracy->rounding && end_.residual > end_.goal
               : end_.phase == Phase::check && end_.residual < 1e-3;
  }

  [[nodiscard]] std::string of(Status status) const {
    if (end_.is_unbalanced) return singularity();
    switch (status) {
      case Status::max_iterations:
        return fmt::format("no convergence within the limit of {}: {}", iterations(), shortfall());
      case Status::stagnated:
        return stagnation();
      case Status::interrupted:
        return fmt::format("stopped after {}: {}", iterations(), residual());
      case Status::diverged:
        return fmt::format("no convergence, since {} diverges: after {} {} at best",
                           criteria_.iteration, iterations(), residual());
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

  // The error of x may be its residual times the condition number. |A||x| over b bounds that too.
  [[nodiscard]] std::string warning() const {
    if (end_.status != Status::converged) return "";
    if (is_as_supported()) {
      return fmt::format(
          "rounding keeps the residual at {:.1e} of b, so it is measured against the load of the "
          "free unknowns, as with supports that are given by --fixed",
          end_.residual);
    }
    constexpr double poor = 1e4;
    const double by_sizes =
        end_.accuracy && end_.free_load == 1 ? end_.accuracy->rounding / criteria_.epsilon : 0;
    const double bound =
        std::max(end_.condition * std::max(end_.residual, end_.equilibrated_residual),
                 by_sizes * end_.residual);
    const double condition = std::max(end_.condition, by_sizes);
    if (condition < poor || bound < 0.1) return "";
    return fmt::format(
        "the condition number is at least {:.1e}, so x may be far off in spite of its residual; "
        "use --method direct, or compare with a solve at a tighter --rtol",
        condition);
  }

 private:
  [[nodiscard]] std::string iterations() const {
    return fmt::format("{} iteration{}", end_.iterations, end_.iterations == 1 ? "" : "s");
  }
  [[nodiscard]] std::string residual() const {
    return fmt::format("the relative residual is {:.2e}", end_.residual);
  }
  [[nodiscard]] std::string shortfall() const {
    if (end_.residual > end_.goal) return fmt::format("{}, above {:.2e}", residual(), end_.goal);
    return fmt::format("{}, but {:.2e} with the rows equilibrated, above {:.2e}", residual(),
                       end_.equilibrated_residual, end_.goal);
  }

  [[nodiscard]] std::string stagnation() const {
    if (end_.has_blown_up) {
      return fmt::format(
          "stagnated after {}, since x grew until rounding swamped b, so the matrix is singular in "
          "this precision: {}",
          iterations(), shortfall());
    }
    if (!is_at_rounding()) {
      return fmt::format("stagnated after {}, since {} makes no more progress{}: {}", iterations(),
                         criteria_.iteration,
                         criteria_.has_callers_preconditioner ? " with this preconditioner" : "",
                         shortfall());
    }
    std::string text = fmt::format(
        "stagnated after {}, at the accuracy that rounding{} allows: {}", iterations(),
        criteria_.has_callers_preconditioner ? " or the preconditioner" : "", shortfall());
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
        "{} at best",
        iterations(), residual());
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
  result.relative_residual =
      ending.residual / (explanation.is_as_supported() ? ending.free_load : 1);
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
