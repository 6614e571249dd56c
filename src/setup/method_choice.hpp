// Chooses a method for the user. No choice depends on timing, the ranks or the device.
#pragma once

#include <string>

#include "setup/examination.hpp"
#include "setup/factor_choice.hpp"

namespace foxgrid::detail {

// What solves and set-ups have learnt of a matrix.
struct Lessons {
  bool is_indefinite = false;
  bool needs_multigrid = false;
  bool needs_factor = false;
  bool needs_gmres = false;
  std::string latest = {};  // in words
};

struct MethodChoice {
  Method method;
  std::string reason;
};

// Collective. `kind` is that of the matrix as it was given. `costs` is null unless a factorization
// may be chosen.
template <class T>
MethodChoice choose_method(const SystemMatrix<T>& matrix, MatrixKind kind,
                           const Examined<T>& examined, PreconditionerKind wanted,
                           const Lessons& lessons, FactorChoice* costs);

}  // namespace foxgrid::detail
