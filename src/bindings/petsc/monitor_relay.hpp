// Passes a solve's progress on to a KSP's monitors and its history of residuals.
#pragma once

#include <petsc/private/kspimpl.h>

#include <optional>

#include "bindings/petsc/calls.hpp"
#include "foxgrid/solver.hpp"

namespace foxgrid::petsc {

// It stays one iteration behind, so that the last is told with the true residual and the final x.
// No iterate exists outside the solver between the guess and that x. So monitors that ask for the
// guess, as -ksp_monitor_true_residual does, hear only of those two.
class MonitorRelay {
 public:
  // `current` points to this relay while it lives.
  MonitorRelay(KSP ksp, double b_norm, MonitorRelay*& current)
      : ksp_(ksp), b_norm_(b_norm), current_(current) {
    current_ = this;
  }
  MonitorRelay(const MonitorRelay&) = delete;
  MonitorRelay& operator=(const MonitorRelay&) = delete;
  ~MonitorRelay() { current_ = nullptr; }

  // Returns whether the solve should go on.
  bool take(const Progress& progress) {
    if (pending_) tell(pending_->iteration, pending_->relative_residual, !wants_iterates_);
    pending_ = progress;
    // The default bound is meant for preconditioned residuals. True ones can pass it and recover.
    constexpr double default_divtol = 1e4;
    return ksp_->divtol == default_divtol || !(progress.relative_residual > ksp_->divtol);
  }

  void finish(const SolveResult& result) {
    is_finished_ = true;
    tell(result.iterations, result.relative_residual, true);
  }

  // For when a monitor asks for x.
  void require_iterate() {
    wants_iterates_ = true;
    if (ksp_->its == 0 || is_finished_) return;
    refuse("a monitor can have x only before the first iteration and after the last");
  }

 private:
  void tell(std::int64_t iteration, double relative_residual, bool calls_monitors) {
    ksp_->its = static_cast<PetscInt>(iteration);
    ksp_->rnorm = relative_residual * b_norm_;
    if (iteration == 0) ksp_->rnorm0 = ksp_->rnorm;
    check(KSPLogResidualHistory(ksp_, ksp_->rnorm));
    if (calls_monitors) check(KSPMonitor(ksp_, ksp_->its, ksp_->rnorm));
  }

  KSP ksp_;
  double b_norm_;
  MonitorRelay*& current_;
  std::optional<Progress> pending_;
  bool wants_iterates_ = false;
  bool is_finished_ = false;
};

}  // namespace foxgrid::petsc
