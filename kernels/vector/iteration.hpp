// The scalars of an iterative method. They live on the device, and every back end calls the same
// functions on them, so that all stop at the same iteration.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

// The most iterations between two reports of progress.
inline constexpr int batch_length = 32;

// Every step leaves a column alone unless it is running, so the count of iterations is exact.
// Checkpoints hold these numbers.
enum class Phase : std::int64_t {
  running,
  check,       // the driver must look at the true residual
  indefinite,  // the method met a direction p with p.Ap <= 0
  diverged,
  done,       // the driver has given its verdict
  restart,    // as the method planned
  breakdown,  // the method would divide by zero
  indefinite_preconditioner,
  given_up,  // by the driver, in favour of a stronger method
};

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
  double alpha = 0;  // this and beta are the method's own coefficients, if it has any
  double beta = 0;
  double lowest_rz = 0;
  std::int64_t lowest_rz_count = 0;
  // Of the best iterate, of which there is a copy.
  double best_rr = 0;
  std::int64_t best_count = -1;

  // Set by the driver.
  std::int64_t count_limit = 0;
  double rr_target = 0;
  double rz_ceiling = 0;  // above it the method has diverged
  double rz_settled = 0;  // below it a lack of progress is put down to rounding
  double rr_scale = 0;    // if not zero, rr is this times r.r with the rows equilibrated
  bool keeps_best = false;

  IterationRecord recent[batch_length] = {};  // of iteration i at i % batch_length
  unsigned readers = 0;     // blocks of a GPU's kernel that are done with this; 0 between kernels
  bool is_closing = false;  // the scalars have ended an iteration, whose last step is still to come

  [[nodiscard]] FOXGRID_HOST_DEVICE bool running() const {
    return phase == Phase::running && count < count_limit;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE bool is_best() const { return best_count == count; }
  // Its last iteration is complete, and it goes on if the limit is raised.
  [[nodiscard]] bool paused() const { return phase == Phase::running && !running(); }
};

// A copy of every iterate that gains would cost too much.
FOXGRID_HOST_DEVICE inline bool is_new_best(const Iteration& it, double rr) {
  return it.keeps_best && 8 * rr < it.best_rr;
}

FOXGRID_HOST_DEVICE inline void count_iteration(Iteration& it, double rr, double beta = 0) {
  ++it.count;
  it.recent[it.count % batch_length] = {rr, it.alpha, beta};
  if (is_new_best(it, rr)) {
    it.best_rr = rr;
    it.best_count = it.count;
  }
  if (!std::isfinite(rr)) it.phase = Phase::diverged;
  if (rr <= it.rr_target) it.phase = Phase::check;
}

// For a method that has an rz. One that is not positive is rounding in a preconditioner, which a
// fresh start may cure.
FOXGRID_HOST_DEVICE inline void finish_iteration(Iteration& it, double rr, double rz, double beta) {
  count_iteration(it, rr, beta);
  it.rz = rz;
  if (!(rz <= it.rz_ceiling)) {
    it.phase = Phase::diverged;
  } else if (it.phase == Phase::running && (rz < 0 || (rz == 0 && rr > 0))) {
    it.phase = Phase::check;
  }
}

}  // namespace foxgrid::detail
