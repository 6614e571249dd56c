#include "krylov/convergence_test.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {
namespace {

constexpr double least_gain = 0.9;
constexpr int most_strikes = 5;

}  // namespace

ConvergenceTest::ConvergenceTest(const Criteria& criteria, const ResidualNorms& b, double atol)
    : criteria_(criteria),
      b_norm_(std::sqrt(b.rr)),
      b_rz_(b.rz),
      raw_scale_(b.raw_rr > 0 ? b.rr / b.raw_rr : 1),
      goal_(criteria.runs_to_limit ? 0 : std::max(criteria.rtol * b_norm_, atol)) {}

void ConvergenceTest::review(Iteration& it, const ResidualNorms& residual, bool interrupted) {
  if (has_ended_) return;
  // Success has to survive both an exact check and the plain one that a user would make. A mild
  // penalty may be no support at all, so its row must pass at its full weight too.
  const double norm =
      std::isfinite(residual.rr + residual.plain_rr)
          ? std::sqrt(std::max({residual.rr, residual.plain_rr, raw_scale_ * residual.raw_rr}))
          : std::numeric_limits<double>::infinity();
  const bool has_gained = starts_ > 0 && 16 * norm < best_;
  strikes_ = norm < least_gain * best_ ? 0 : strikes_ + 1;
  best_ = std::min(best_, norm);
  if (const std::optional<Status> ending = status(it, norm, has_gained, interrupted)) {
    has_ended_ = true;
    status_ = *ending;
    norm_ = norm;
    it.phase = Phase::done;
  } else {
    resume(it, residual);
  }
}

SolveResult ConvergenceTest::verdict(const Iteration& it) const {
  return {status_, it.count, relative(norm_), explain(status_, it, norm_)};
}

std::optional<Status> ConvergenceTest::status(const Iteration& it, double norm, bool has_gained,
                                              bool interrupted) const {
  const bool runs_to_limit = criteria_.runs_to_limit;
  const std::int64_t limit = criteria_.limit;
  // Even if it would pass already, a solve that was not stopped goes further, to other bits.
  if (interrupted && it.phase == Phase::running && it.count < limit) return Status::interrupted;
  if (!runs_to_limit && norm <= goal_) {
    const bool goes_on = criteria_.behaviour.goes_on_while_it_gains && has_gained && !interrupted &&
                         it.count < limit && relative(norm) > 4 * criteria_.epsilon;
    return goes_on ? std::nullopt : std::optional(Status::converged);
  }
  const bool is_rounding =
      criteria_.behaviour.may_break_down_by_rounding && !runs_to_limit && relative(best_) < 1e-4;
  if ((it.phase == Phase::indefinite && !is_rounding) || criteria_.negative_row ||
      criteria_.breakdown.is_fatal()) {
    return Status::not_positive_definite;
  }
  if (it.phase == Phase::diverged || std::isinf(norm)) return Status::diverged;
  if (it.count >= limit) return runs_to_limit ? Status::ok : Status::max_iterations;
  if (interrupted) return Status::interrupted;
  if (!runs_to_limit && strikes_ >= most_strikes) return Status::stagnated;
  return std::nullopt;
}

void ConvergenceTest::resume(Iteration& it, const ResidualNorms& residual) {
  const bool runs_to_limit = criteria_.runs_to_limit;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (starts_ == 0) {
    const double reference = std::max(residual.rz, b_rz_);
    it.rz_ceiling = runs_to_limit ? infinity : criteria_.behaviour.ceiling * reference;
    it.rz_settled = runs_to_limit ? -1 : criteria_.behaviour.settled * reference;
  }
  // Each restart aims lower, to leave room for the drift that spoiled the last. A recurrence that
  // has fallen by the whole precision has lost touch with the true residual in any case.
  double aim = std::ldexp(goal_ * goal_, -starts_);
  if (const double raw = raw_scale_ * residual.raw_rr; starts_ > 0 && raw > residual.rr)
    aim *= residual.rr / raw;
  it.rr_target = std::max(aim, criteria_.epsilon * criteria_.epsilon * residual.rr);
  if (runs_to_limit && residual.rr == 0) it.rr_target = -1;
  if (criteria_.behaviour.is_checked_each_step) it.rr_target = infinity;
  it.rz = it.lowest_rz = residual.rz;
  it.lowest_rz_count = it.count;
  it.phase = Phase::running;
  starts_ = std::min(starts_ + 1, 8);
}

std::string ConvergenceTest::explain(Status status, const Iteration& it, double norm) const {
  const std::string residual = fmt::format("the relative residual is {:.2e}", relative(norm));
  const std::string shortfall = fmt::format("{}, above {:.2e}", residual, relative_goal());
  const char* or_preconditioner =
      criteria_.has_callers_preconditioner ? " or the preconditioner" : "";
  switch (status) {
    case Status::converged:
    case Status::ok:
    case Status::singular:  // these two are later diagnoses
    case Status::breakdown:
      return "";
    case Status::max_iterations:
      return fmt::format("no convergence within the limit of {} iterations: {}", it.count,
                         shortfall);
    case Status::stagnated:
      return fmt::format(
          "stagnated after {} iterations, at the accuracy that rounding{} allows: {}", it.count,
          or_preconditioner, shortfall);
    case Status::interrupted:
      return fmt::format("stopped after {} iterations: {}", it.count, residual);
    case Status::diverged:
      return fmt::format("no convergence, since {} diverges: after {} iterations {}",
                         criteria_.iteration, it.count, residual);
    case Status::not_positive_definite:
      if (const Breakdown& found = criteria_.breakdown; found.is_fatal()) {
        return fmt::format(
            "no solution, since the matrix is not positive definite: Cholesky fails at {}",
            found.minor
                ? fmt::format("the leading minor of order {}", *found.minor)
                : fmt::format("unknown {}, whose pivot is negative", *found.negative_pivot + 1));
      }
      return fmt::format(
          "no convergence, since the matrix{} is not positive definite: {}; {}",
          criteria_.negative_row ? "" : or_preconditioner,
          criteria_.negative_row
              ? fmt::format("the diagonal is negative in row {}", *criteria_.negative_row + 1)
              : fmt::format("CG found a direction with p'Ap <= 0 in iteration {}", it.count + 1),
          residual);
  }
  return "";
}

}  // namespace foxgrid::detail
