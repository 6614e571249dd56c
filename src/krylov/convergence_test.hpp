// Decides, from one column's true residual, whether a solve ends and how. It runs on the host,
// and every rank reaches the same verdict from the same sums.
#pragma once

#include <limits>
#include <optional>

#include "foxgrid/solver.hpp"
#include "krylov/method.hpp"

namespace foxgrid::detail {

struct Criteria {
  double rtol = 0;
  std::int64_t limit = 0;      // of the iterations
  bool runs_to_limit = false;  // whatever the residual, for timing
  double epsilon = 0;
  std::string_view iteration;  // the method's, in messages
  ResidualBehaviour behaviour;
  // What rules the method out before it starts.
  std::optional<std::int64_t> negative_row = {};
  Breakdown breakdown = {};                 // by the user's rows
  bool has_callers_preconditioner = false;  // which nothing has checked
  // If the matrix may be semidefinite: a z with z'Az below this times z'z is a free motion.
  double free_energy = 0;
  double least_diagonal = 1;  // of the scaled rows that have neighbours
};

// The equilibrated residual may be so many times the tolerance before that shows the plain one to
// be blind. Real stiffness matrices reach a few hundred while x is good.
inline constexpr double equilibrated_slack = 1000;

// The plain residual must pass, and so must the one with equilibrated rows. Once that has shown
// the plain one to be blind, it must pass with a margin.
class ConvergenceTest {
 public:
  // `atol` is scaled as b was. `start` is the residual that solving the identity rows leaves.
  ConvergenceTest(const Criteria& criteria, const ResidualNorms& b, const ResidualNorms& start,
                  double atol);

  // Either ends the column and marks the iteration done, or sets it running again. Returns whether
  // no review has seen a better iterate.
  bool review(Iteration& it, const ResidualNorms& residual, bool interrupted);
  // For a column whose x has been replaced since it ended.
  void amend(const ResidualNorms& residual) { norm_ = plain_norm(residual); }

  // What must come down to the goal.
  [[nodiscard]] double distance(const ResidualNorms& residual) const;
  [[nodiscard]] double plain_norm(const ResidualNorms& residual) const;
  // On the scale of the plain norm. Zero if it is lost in the rounding of x.
  [[nodiscard]] double equilibrated_norm(const ResidualNorms& residual) const;

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // These two are of a column that has.
  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] double norm() const { return norm_; }
  [[nodiscard]] bool met_the_limit() const {
    return has_ended_ && (status_ == Status::ok || status_ == Status::max_iterations);
  }
  void archive(Archive& scalars) { scalars(best_, starts_, strikes_, has_ended_, status_, norm_); }
  // What version 3 of the checkpoints added.
  void archive_more(Archive& scalars) { scalars(is_blind_, start_count_); }
  // As a share of |b|. With b = 0 it is the norm itself.
  [[nodiscard]] double relative(double norm) const { return b_norm_ > 0 ? norm / b_norm_ : norm; }
  [[nodiscard]] double relative_free_load() const { return relative(free_load_); }
  [[nodiscard]] double relative_goal() const { return relative(goal_); }

 private:
  [[nodiscard]] bool passes_with_slack(const ResidualNorms& residual) const;
  [[nodiscard]] bool passes_as_supported(const ResidualNorms& residual) const;
  [[nodiscard]] std::optional<Status> failure(const Iteration& it, double norm,
                                              bool interrupted) const;
  void resume(Iteration& it, const ResidualNorms& residual);

  Criteria criteria_;
  double b_norm_;
  double free_load_;  // the norm of b with the pull of any identity rows
  double b_rz_;
  // These put a raw rr, and an equilibrated one, on the scale of the weighted one.
  double raw_scale_;
  double equilibrated_scale_;
  double goal_;
  double best_ = std::numeric_limits<double>::infinity();
  int starts_ = 0;
  int strikes_ = 0;  // reviews in a row that brought no gain
  std::int64_t start_count_ = -1;
  bool is_blind_ = false;
  bool has_ended_ = false;
  Status status_ = Status::converged;
  double norm_ = 0;  // at the end
};

}  // namespace foxgrid::detail
