#include "krylov/convergence_test.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int most_strikes = 5;
constexpr double equilibrated_margin = 8;

}  // namespace

ConvergenceTest::ConvergenceTest(const Criteria& criteria, const ResidualNorms& b,
                                 const ResidualNorms& start, double atol)
    : criteria_(criteria),
      b_norm_(std::sqrt(b.rr)),
      free_load_(std::sqrt(start.rr)),
      b_rz_(b.rz),
      raw_scale_(b.raw_rr > 0 ? b.rr / b.raw_rr : 1),
      equilibrated_scale_(b.equilibrated_rr > 0 ? b_norm_ * b_norm_ / b.equilibrated_rr : 0),
      goal_(criteria.runs_to_limit ? 0 : std::max(criteria.rtol * b_norm_, atol)) {}

// Success has to survive both an exact check and the plain one that a user would make. A mild
// penalty may be no support at all, so its row must pass at its full weight too.
double ConvergenceTest::plain_norm(const ResidualNorms& residual) const {
  if (!std::isfinite(residual.rr + residual.plain_rr)) return infinity;
  return std::sqrt(std::max({residual.rr, residual.plain_rr, raw_scale_ * residual.raw_rr}));
}

double ConvergenceTest::equilibrated_norm(const ResidualNorms& residual) const {
  const double rounding = 16 * criteria_.epsilon;
  const bool is_seen = residual.equilibrated_rr > rounding * rounding * residual.xx;
  return is_seen ? std::sqrt(equilibrated_scale_ * residual.equilibrated_rr) : 0;
}

double ConvergenceTest::distance(const ResidualNorms& residual) const {
  return std::max(plain_norm(residual),
                  is_blind_ ? equilibrated_margin * equilibrated_norm(residual) : 0);
}

// A loose tolerance leaves less room for slack.
bool ConvergenceTest::passes_with_slack(const ResidualNorms& residual) const {
  const double allowed = std::min(equilibrated_slack * goal_, std::sqrt(goal_ * b_norm_));
  return plain_norm(residual) <= goal_ && equilibrated_norm(residual) <= std::max(goal_, allowed);
}

// The pull of identity rows on stiff neighbours can dwarf b, and so can its rounding. Once that
// stops all gain, the test is the one that supports have when they are given as such.
bool ConvergenceTest::passes_as_supported(const ResidualNorms& residual) const {
  return free_load_ > 2 * b_norm_ && plain_norm(residual) <= criteria_.rtol * free_load_ &&
         equilibrated_norm(residual) <= goal_;
}

bool ConvergenceTest::review(Iteration& it, const ResidualNorms& residual, bool interrupted) {
  if (has_ended_) return false;
  const bool may_pass = !criteria_.runs_to_limit;
  if (may_pass && !is_blind_ && plain_norm(residual) <= goal_ && !passes_with_slack(residual)) {
    is_blind_ = true;
    best_ = infinity;
    starts_ = std::min(starts_, 1);
  }
  const double norm = distance(residual);
  const bool is_best = norm <= best_;
  const bool has_gained = starts_ > 0 && 16 * norm < best_;
  // A restart that was planned is no sign of trouble, so any steady gain will do.
  const double least_gain =
      it.phase == Phase::restart ? 1 - 1e-5 * static_cast<double>(it.count - start_count_) : 0.9;
  strikes_ = norm < least_gain * best_ ? 0 : strikes_ + 1;
  best_ = std::min(best_, norm);

  std::optional<Status> ending;
  // Even if it would pass already, a solve that was not stopped goes further, to other bits.
  if (interrupted && it.phase == Phase::running && it.count < criteria_.limit) {
    ending = Status::interrupted;
  } else if (may_pass && norm <= goal_) {
    const bool goes_on = criteria_.behaviour.goes_on_while_it_gains && has_gained && !interrupted &&
                         it.count < criteria_.limit && relative(norm) > 4 * criteria_.epsilon;
    if (!goes_on) ending = Status::converged;
  } else {
    ending = failure(it, norm, interrupted);
    const bool is_as_near_as_it_gets = ending == Status::stagnated && plain_norm(residual) <= goal_;
    if (is_as_near_as_it_gets && equilibrated_norm(residual) <= goal_) ending = Status::converged;
    if (may_pass && strikes_ > 0 && it.phase == Phase::check && passes_as_supported(residual))
      ending = Status::converged;
  }
  if (!ending) {
    resume(it, residual);
    return is_best;
  }
  has_ended_ = true;
  status_ = *ending;
  norm_ = plain_norm(residual);
  it.phase = Phase::done;
  return is_best;
}

std::optional<Status> ConvergenceTest::failure(const Iteration& it, double norm,
                                               bool interrupted) const {
  const bool runs_to_limit = criteria_.runs_to_limit;
  if (it.phase == Phase::indefinite || criteria_.negative_row || criteria_.breakdown.is_fatal())
    return Status::not_positive_definite;
  if (it.phase == Phase::diverged || it.phase == Phase::given_up || std::isinf(norm))
    return Status::diverged;
  if (it.count >= criteria_.limit) return runs_to_limit ? Status::ok : Status::max_iterations;
  if (interrupted) return Status::interrupted;
  // A fresh start cures most breakdowns, but one that took no step would only be repeated.
  const bool is_stuck = it.count == start_count_ || (!runs_to_limit && strikes_ >= most_strikes);
  if (!is_stuck) return std::nullopt;
  const bool has_broken_down =
      it.phase == Phase::breakdown || it.phase == Phase::indefinite_preconditioner;
  return has_broken_down ? Status::breakdown : Status::stagnated;
}

void ConvergenceTest::resume(Iteration& it, const ResidualNorms& residual) {
  const bool runs_to_limit = criteria_.runs_to_limit;
  if (starts_ == 0) {
    const double reference = std::max(residual.rz, b_rz_);
    it.rz_ceiling = runs_to_limit ? infinity : criteria_.behaviour.ceiling * reference;
    it.rz_settled = runs_to_limit ? -1 : criteria_.behaviour.settled * reference;
  }
  // A method aims at the norm that is furthest from the goal, or else takes its own to fall alike.
  const double equilibrated = is_blind_ ? distance(residual) : 0;
  const bool equilibrates =
      criteria_.behaviour.takes_any_norm && equilibrated > plain_norm(residual);
  it.rr_scale = equilibrates ? equilibrated_margin * equilibrated_margin * equilibrated_scale_ : 0;
  const double rr = equilibrates ? equilibrated * equilibrated : residual.rr;
  const double raw = starts_ > 0 ? raw_scale_ * residual.raw_rr : 0;
  const double furthest =
      std::max(raw, equilibrated > plain_norm(residual) ? equilibrated * equilibrated : 0);

  // Each restart aims lower, to leave room for the drift that spoiled the last. A recurrence that
  // has fallen by the whole precision has lost touch with the true residual in any case.
  if (starts_ > 0 && (it.phase == Phase::restart || it.phase == Phase::breakdown)) --starts_;
  double aim = std::ldexp(goal_ * goal_, -starts_);
  if (furthest > rr) aim *= rr / furthest;
  it.rr_target = std::max(aim, criteria_.epsilon * criteria_.epsilon * rr);
  if (runs_to_limit && rr == 0) it.rr_target = -1;
  if (criteria_.behaviour.is_checked_each_step) it.rr_target = infinity;
  it.rz = it.lowest_rz = residual.rz;
  start_count_ = it.lowest_rz_count = it.count;
  it.phase = Phase::running;
  starts_ = std::min(starts_ + 1, 8);
}

}  // namespace foxgrid::detail
