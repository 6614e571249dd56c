#pragma once

#include <span>
#include <vector>

#include "solvers/checkpoint.hpp"
#include "solvers/state.hpp"

namespace foxgrid::detail {

// What one solve adds to the solver's options.
template <class T>
struct Run {
  std::span<const double> atol;  // of each column, scaled as its b was
  bool has_guess = false;        // else x is zero
  const Monitor& monitor;
  const Checkpoint<T>* checkpoint = nullptr;
};

// Collective. Runs any method until each column has its verdict.
template <class T>
std::vector<SolveResult> drive(State<T>& state, IterativeMethod<T>& method, const Run<T>& run);

}  // namespace foxgrid::detail
