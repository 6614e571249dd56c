#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "foxgrid/solver.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// Collective. Refuses bad options, and fills in the defaults.
template <class T>
SolverOptions completed_options(const Communicator& comm, SolverOptions options,
                                std::int64_t rows) {
  require_same(
      comm, "the solver's options",
      fmt::format("{} {} {} {} {} {}", static_cast<int>(options.method),
                  static_cast<int>(options.preconditioner), options.rtol.value_or(-1), options.atol,
                  options.max_iterations.value_or(-1), options.iterations.value_or(-1)));
  options.rtol = options.rtol.value_or(std::is_same_v<T, float> ? 1e-5 : 1e-8);
  for (const auto& [name, value] : {std::pair{"rtol", *options.rtol}, {"atol", options.atol}}) {
    if (!(value >= 0) || std::isinf(value)) {
      throw refusal("{} must be finite and not negative, but it is {}", name, value);
    }
  }
  if (options.iterations && options.max_iterations) {
    throw refusal("give either a fixed number of iterations or a limit, not both");
  }
  if (options.iterations.value_or(0) < 0 || options.max_iterations.value_or(0) < 0) {
    throw refusal("a number of iterations cannot be negative");
  }
  if (!options.iterations && !options.max_iterations) {
    options.max_iterations = std::max<std::int64_t>(10 * rows, 10'000);
  }
  // The Jacobi method divides by the diagonal in any case.
  if (options.method == Method::jacobi) {
    options.preconditioner = Preconditioner::none;
  } else if (options.preconditioner == Preconditioner::automatic) {
    options.preconditioner = Preconditioner::jacobi;
  }
  return options;
}

}  // namespace foxgrid::detail
