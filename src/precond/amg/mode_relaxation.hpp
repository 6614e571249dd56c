// Finds the smooth mode of a scalar matrix whose rows and columns have been scaled.
#pragma once

#include "precond/amg/aggregation.hpp"

namespace foxgrid::detail {

// Collective. Relaxes A mode = 0, but for the rows where the mode is zero. `largest` is about the
// largest eigenvalue of D^-1 A.
SharedList<const double> relaxed_mode(const SetupSite& site, const LevelMatrix& level,
                                      double largest, const SharedList<const double>& mode);

}  // namespace foxgrid::detail
