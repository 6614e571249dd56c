// What an automatic solve goes on with, if its method or preconditioner fails or is too slow. The
// answers become the history's lessons, from which the next choice is made.
#pragma once

#include "krylov/verdict.hpp"
#include "setup/choice.hpp"

namespace foxgrid::detail {

// The calls that take the matrix are collective.
template <class T>
class Ladder {
 public:
  // It borrows all of these, and follows them as they change.
  Ladder(const SolverOptions& requested, const SolverSetup& present, const bool& may_be_definite,
         ChoiceHistory<T>& history)
      : requested_(requested),
        present_(present),
        may_be_definite_(may_be_definite),
        history_(history) {}

  [[nodiscard]] bool has_stronger_preconditioner() const;
  // Whether that costs less than so many more iterations.
  [[nodiscard]] bool stronger_one_beats(const RowPattern& a, double iterations);
  void learn_from_slowness(const RowPattern& a);

  [[nodiscard]] bool may_change_method_after(Status failure) const;
  // Returns false if nothing is left to try.
  bool learn_from_failure(Status failure, bool has_matrix);

 private:
  // No theory says that it helps a matrix that is not definite.
  [[nodiscard]] bool has_unproven_multigrid() const {
    return !may_be_definite_ && present_.options.preconditioner == PreconditionerKind::amg;
  }

  const SolverOptions& requested_;
  const SolverSetup& present_;
  const bool& may_be_definite_;
  ChoiceHistory<T>& history_;
};

}  // namespace foxgrid::detail
