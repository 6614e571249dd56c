// The scalars of an iterative method, and the scalar part of its steps. They live on the device,
// and every back end calls these functions, so that all of them stop at the same iteration.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/portable.hpp"

namespace foxgrid::detail {

// Iterations that are queued between two looks by the host.
inline constexpr int batch_length = 32;

// Every step leaves a column alone unless it is running, so the count of iterations is exact.
enum class Phase : std::int64_t {
  running,
  check,       // the driver must look at the true residual
  indefinite,  // CG met p.Ap <= 0
  diverged,
  done,  // the driver has given its verdict
};

// CG's two coefficients mean nothing in other methods.
struct IterationRecord {
  double rr = 0;
  double alpha = 0;
  double beta = 0;
};

// One for each column. Norms are squared. `rr` is r.r with penalty rows weighed down, and `rz`
// is r.z for z = |M|^-1 r.
struct Iteration {
  Phase phase = Phase::check;
  std::int64_t count = 0;
  double rz = 0;
  double alpha = 0;
  double beta = 0;  // kept by pipelined CG alone
  double lowest_rz = 0;
  std::int64_t lowest_rz_count = 0;

  // Set by the driver.
  std::int64_t count_limit = 0;
  double rr_target = 0;
  double rz_ceiling = 0;  // above it the method has diverged
  double rz_settled = 0;  // below it a lack of progress is put down to rounding

  IterationRecord recent[batch_length] = {};  // of iteration i at i % batch_length
  unsigned readers = 0;  // blocks of a GPU's kernel that are done with this; 0 between kernels

  [[nodiscard]] FOXGRID_HOST_DEVICE bool running() const {
    return phase == Phase::running && count < count_limit;
  }
  // Its last iteration is complete, and it goes on if the limit is raised.
  [[nodiscard]] bool paused() const { return phase == Phase::running && !running(); }
};

FOXGRID_HOST_DEVICE inline double cg_beta(const Iteration& it, double rz) {
  return it.rz > 0 ? rz / it.rz : 0;
}

// An rz that is not positive is rounding in a preconditioner, which a fresh start may cure.
FOXGRID_HOST_DEVICE inline void finish_iteration(Iteration& it, double rr, double rz) {
  ++it.count;
  it.recent[it.count % batch_length] = {rr, it.alpha, cg_beta(it, rz)};
  it.rz = rz;
  if (!std::isfinite(rr) || !(rz <= it.rz_ceiling)) {
    it.phase = Phase::diverged;
  } else if (rr <= it.rr_target || rz < 0 || (rz == 0 && rr > 0)) {
    it.phase = Phase::check;
  }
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
    finish_iteration(it, rr, ru);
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
  finish_iteration(it, rr, rz);
  if (rz < it.lowest_rz) {
    it.lowest_rz = rz;
    it.lowest_rz_count = it.count;
  } else if (it.phase == Phase::running && it.count - it.lowest_rz_count >= patience &&
             it.lowest_rz <= it.rz_settled && rz <= hover * it.lowest_rz) {
    it.phase = Phase::check;
  }
}

}  // namespace foxgrid::detail
