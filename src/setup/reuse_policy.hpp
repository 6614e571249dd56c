// Decides from counts of iterations when a preconditioner has grown too old for its matrix.
//
// It is renewed once its age has cost as many iterations as renewing it would. That never costs
// more than twice what hindsight could have done. Only counts go in, so all ranks and devices
// agree.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "foxgrid/solver.hpp"

namespace foxgrid::detail {

class ReusePolicy {
 public:
  ReusePolicy() = default;
  // For a preconditioner that has just been built. If it `was_chosen`, another may be next time.
  ReusePolicy(const SolverSetup& setup, bool was_chosen);

  // Keep, refresh or rebuild.
  [[nodiscard]] Reuse advice() const;
  // Whether a new one could be better than a refreshed one.
  [[nodiscard]] bool gains_from_rebuild() const { return rebuild_cost_ < never; }
  // The iterations after which a solve with an old preconditioner had better stop and rebuild it.
  [[nodiscard]] std::optional<std::int64_t> patience(double rtol) const;

  void record_refresh();
  // A solve brought its relative residual from `first` down to `last`.
  void record_solve(std::int64_t iterations, double first, double last);

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  // These four are in iterations.
  double refresh_cost_ = 0;
  double rebuild_cost_ = never;
  double lost_since_refresh_ = 0;
  double lost_since_rebuild_ = 0;  // that a refresh did not win back
  bool has_served_ = false;        // in a solve, since it was last renewed
  // Of the latest solves, until together they have gained enough to show a rate.
  std::int64_t pending_iterations_ = 0;
  double pending_gain_ = 1;
  // Iterations for each halving of the residual, in the first solve after each.
  std::optional<double> rate_after_refresh_;
  std::optional<double> rate_after_rebuild_;
};

}  // namespace foxgrid::detail
