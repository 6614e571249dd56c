#include "setup/reuse_policy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/preconditioner.hpp"
#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

// Rates differ by this much from one load or guess to another.
constexpr double rate_margin = 1.25;

// Whole ones, since a logarithm may round differently on another machine.
int halvings(double ratio) { return ratio >= 1 ? std::ilogb(std::min(ratio, 0x1p53)) : 0; }

}  // namespace

ReusePolicy::ReusePolicy(const SolverSetup& setup, bool was_chosen) {
  if (was_chosen && setup.rows >= least_rows_for_effort) rebuild_cost_ = 50;
  switch (setup.options.preconditioner) {
    case PreconditionerKind::amg:
      refresh_cost_ = 20;
      rebuild_cost_ = 35;
      break;
    case PreconditionerKind::direct:
      refresh_cost_ = setup.rows < least_rows_for_effort ? 0 : 10;
      rebuild_cost_ = never;
      break;
    case PreconditionerKind::ssor:
      refresh_cost_ = 40;
      break;
    case PreconditionerKind::ilu:
    case PreconditionerKind::block_jacobi:
      refresh_cost_ = 20;
      break;
    default:
      break;  // a diagonal is refreshed for nothing
  }
}

Reuse ReusePolicy::advice() const {
  if (lost_since_rebuild_ >= rebuild_cost_) return Reuse::rebuild;
  return !has_served_ || lost_since_refresh_ >= refresh_cost_ ? Reuse::refresh : Reuse::keep;
}

std::optional<std::int64_t> ReusePolicy::patience(double rtol) const {
  const double cost = rebuild_cost_ < never ? rebuild_cost_ : refresh_cost_;
  if (cost == 0) return std::nullopt;
  const double expected = rate_after_rebuild_ ? *rate_after_rebuild_ * halvings(1 / rtol) : cost;
  return static_cast<std::int64_t>(rate_margin * expected + cost);
}

void ReusePolicy::record_refresh() {
  lost_since_refresh_ = 0;
  rate_after_refresh_.reset();
  has_served_ = false;
  pending_iterations_ = 0;
  pending_gain_ = 1;
}

void ReusePolicy::record_solve(std::int64_t iterations, double first, double last) {
  constexpr int least_evidence = 4;
  has_served_ = true;
  if (iterations == 0) return;
  pending_iterations_ += iterations;
  if (first > last) pending_gain_ *= first / last;
  const int gained = halvings(pending_gain_);
  if (gained < least_evidence) return;
  const auto count = static_cast<double>(std::exchange(pending_iterations_, 0));
  pending_gain_ = 1;
  if (!rate_after_refresh_) rate_after_refresh_ = count / gained;
  if (!rate_after_rebuild_) rate_after_rebuild_ = count / gained;
  lost_since_refresh_ += std::max(0.0, count - 1 - *rate_after_refresh_ * gained);
  lost_since_rebuild_ +=
      std::max(0.0, *rate_after_refresh_ - rate_margin * *rate_after_rebuild_) * gained;
}

}  // namespace foxgrid::detail
