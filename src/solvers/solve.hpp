// What foxgrid::Solver does with a system, in the terms of its public interface.
#pragma once

#include <span>

#include "solvers/state.hpp"

namespace foxgrid::detail {

// `kept` holds the vectors from one solve with this system to the next.
template <class T>
SolveResult solve(const System<T>& system, std::unique_ptr<State<T>>& kept, std::span<const T> b,
                  std::span<T> x, std::int64_t columns, const Monitor& monitor,
                  const CheckpointOptions& checkpoints);

template <class T>
void multiply(const System<T>& system, std::span<const T> x, std::span<T> y, std::int64_t columns);

template <class T>
std::vector<double> reactions(const System<T>& system, std::span<const T> b, std::span<const T> x,
                              std::int64_t columns);

}  // namespace foxgrid::detail
