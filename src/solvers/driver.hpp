#pragma once

#include <span>
#include <vector>

#include "foxgrid/solver.hpp"
#include "solvers/state.hpp"

namespace foxgrid::detail {

// Collective. Runs any method on the state's b and x, in batches, until each column has its
// verdict. `atol` has each column's, and `has_guess` is false if x is zero on all ranks.
template <class T>
std::vector<SolveResult> drive(State<T>& state, IterativeMethod& method,
                               std::span<const double> atol, bool has_guess,
                               const Monitor& monitor);

}  // namespace foxgrid::detail
