#pragma once

#include <functional>
#include <span>
#include <vector>

#include "krylov/verdict.hpp"
#include "krylov/workspace.hpp"

namespace foxgrid::detail {

// One call of the driver. The state has b, and x or zeros.
struct Run {
  Criteria criteria;
  std::span<const double> atol;  // of each column, scaled as its b was
  const Monitor& monitor;
  bool has_guess = false;
  // The iterations that each column's guess has behind it, or empty if this is the start.
  std::vector<std::int64_t> done = {};
  // Collective. If there is one, it gives the state a checkpoint's vectors and returns its scalars.
  std::function<Archive()> load = {};
  // Collective. Writes a checkpoint with these scalars and the state's vectors.
  std::function<void(const Archive& scalars, std::int64_t iteration)> save = {};
  std::int64_t save_every = 0;  // iterations; 0 is only when the solve is stopped
  // Collective. Is asked now and then whether a column should give up, if it needs about so many
  // more iterations.
  std::function<bool(double iterations)> should_give_up = {};
};

// Collective. Runs any method until each column has its verdict.
template <class T>
std::vector<ColumnResult> drive(Workspace<T>& workspace, Run run);

}  // namespace foxgrid::detail
