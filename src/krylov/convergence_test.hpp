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
};

class ConvergenceTest {
 public:
  // `atol` is scaled as b was.
  ConvergenceTest(const Criteria& criteria, const ResidualNorms& b, double atol);

  // Either gives the verdict and marks the iteration done, or sets it running again.
  void review(Iteration& it, const ResidualNorms& residual, bool interrupted);

  // Once there is one.
  [[nodiscard]] SolveResult verdict(const Iteration& it) const;
  [[nodiscard]] bool met_the_limit() const {
    return has_ended_ && (status_ == Status::ok || status_ == Status::max_iterations);
  }
  void archive(Archive& scalars) { scalars(best_, starts_, strikes_, has_ended_, status_, norm_); }
  // As a share of |b|. With b = 0 it is the norm itself.
  [[nodiscard]] double relative(double norm) const { return b_norm_ > 0 ? norm / b_norm_ : norm; }
  [[nodiscard]] double relative_goal() const { return relative(goal_); }

 private:
  [[nodiscard]] std::optional<Status> status(const Iteration& it, double norm, bool has_gained,
                                             bool interrupted) const;
  [[nodiscard]] std::string explain(Status status, const Iteration& it, double norm) const;
  void resume(Iteration& it, const ResidualNorms& residual);

  Criteria criteria_;
  double b_norm_;
  double b_rz_;
  double raw_scale_;  // puts a raw rr on the scale of the weighted one
  double goal_;
  double best_ = std::numeric_limits<double>::infinity();
  int starts_ = 0;
  int strikes_ = 0;  // reviews in a row that brought no gain
  bool has_ended_ = false;
  Status status_ = Status::converged;
  double norm_ = 0;  // at the end
};

}  // namespace foxgrid::detail
