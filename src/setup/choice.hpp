// Chooses a preconditioner for the user. No choice depends on timing, the ranks or the device.
#pragma once

#include <memory>
#include <optional>

#include "setup/method_choice.hpp"

namespace foxgrid::detail {

// What outlasts one choice for a pattern.
template <class T>
struct ChoiceHistory {
  // Empty unless a factorization may be chosen.
  std::optional<FactorChoice> factor;
  // These two are of the latest choice. The second, if it is not 0, is that of a multigrid that
  // seemed too costly.
  bool is_well_conditioned = false;
  double spurned_complexity = 0;
  std::unique_ptr<MatrixPreconditioner<T>> spurned_multigrid;  // until there are new values
  Lessons lessons;
  bool may_change_method = false;
};

// Collective. Makes the preconditioner that the set-up's options ask for, or the method's splitting
// or factor, and fills in what was left open. `natural_order` is how a sweep takes the rows.
template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_preconditioner(const ScaledMatrix<T>& a,
                                                             const MatrixProperties<T>& found,
                                                             bool natural_order,
                                                             ChoiceHistory<T>& history,
                                                             SolverSetup& setup);

}  // namespace foxgrid::detail
