// Puts what is known of a finished column into words.
#pragma once

#include "krylov/evidence.hpp"

namespace foxgrid::detail {

struct ColumnResult : SolveResult {
  double first_residual = 0;  // relative, as the last is; 0 if it is not known
  // It failed by the fault of the method or the preconditioner, as far as is known, or gave up.
  bool may_be_cured = false;
  bool gave_up = false;
};

// Norms are relative.
struct Ending {
  Status status;
  Phase phase;  // in which the method last stopped
  std::int64_t iterations;
  double goal;
  double residual;
  double equilibrated_residual;
  double condition;
  double free_load;
  bool is_unbalanced;
  bool has_blown_up;  // x grew until its rounding alone swamped b
  std::optional<Accuracy> accuracy;
};

ColumnResult verdict(const Criteria& criteria, const Ending& ending);

}  // namespace foxgrid::detail
