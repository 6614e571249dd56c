// Options from words such as "precond=amg rtol=1e-10". Bad ones throw a Failure.
#pragma once

#include <string>

#include "foxgrid/solver.hpp"

namespace foxgrid::detail {

ContextOptions context_options_from(const std::string& text);
SolverOptions solver_options_from(const std::string& text);

}  // namespace foxgrid::detail
