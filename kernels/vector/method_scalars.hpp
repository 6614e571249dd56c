// The scalar part of each method's steps, for all back ends.
#pragma once

#include "kernels/vector/iteration.hpp"

namespace foxgrid::detail {

FOXGRID_HOST_DEVICE inline double cg_beta(const Iteration& it, double rz) {
  return it.rz > 0 ? rz / it.rz : 0;
}

// Once a singular system's residual is down to rounding, what that leaves out of balance grows.
FOXGRID_HOST_DEVICE inline void finish_cg(Iteration& it, double rr, double rz) {
  constexpr double relapse = 1e6;
  finish_iteration(it, rr, rz, cg_beta(it, rz));
  if (rz < it.lowest_rz) it.lowest_rz = rz;
  if (it.phase == Phase::running && it.lowest_rz <= it.rz_settled && rz > relapse * it.lowest_rz)
    it.phase = Phase::diverged;
}

struct CgStep {
  Phase phase;
  double alpha;
};

// A zero residual gives steps of length zero, for runs of a fixed number of iterations.
FOXGRID_HOST_DEVICE inline CgStep cg_step(const Iteration& it, double pq) {
  if (!std::isfinite(pq)) return {Phase::diverged, it.alpha};
  if (it.rz > 0 && pq <= 0) return {Phase::indefinite, it.alpha};
  return {Phase::running, it.rz > 0 ? it.rz / pq : 0};
}

FOXGRID_HOST_DEVICE inline void take_step(Iteration& it, const CgStep& step) {
  it.phase = step.phase;
  it.alpha = step.alpha;
}

// Pipelined CG has no p.Ap, but a recurrence for it from w.u. If that is only just negative,
// rounding is to blame.
FOXGRID_HOST_DEVICE inline void finish_pipelined(Iteration& it, double rr, double ru, double wu,
                                                 bool starting) {
  it.beta = starting ? 0 : cg_beta(it, ru);
  if (starting) {
    it.rz = ru;
  } else {
    finish_cg(it, rr, ru);
  }
  if (it.phase != Phase::running) return;
  const double pq = it.beta > 0 ? wu - it.beta * ru / it.alpha : wu;
  take_step(it, cg_step(it, pq));
  if (it.phase == Phase::indefinite && !starting && pq > -0.01 * wu) it.phase = Phase::check;
}

// A stationary method has no recurrence that runs on below the rounding level: its residual
// hovers there. That is seen as a long wait for a new low, without the growth of a divergence.
FOXGRID_HOST_DEVICE inline void finish_sweep(Iteration& it, double rr, double rz) {
  constexpr std::int64_t patience = 100;
  constexpr double hover = 100;
  finish_iteration(it, rr, rz, 0);
  if (rz < it.lowest_rz) {
    it.lowest_rz = rz;
    it.lowest_rz_count = it.count;
  } else if (it.phase == Phase::running && it.count - it.lowest_rz_count >= patience &&
             it.lowest_rz <= it.rz_settled && rz <= hover * it.lowest_rz) {
    it.phase = Phase::check;
  }
}

}  // namespace foxgrid::detail
