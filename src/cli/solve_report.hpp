// What `solve` tells its user.
#pragma once

#include <cstdint>
#include <string>

#include "cli/system_input.hpp"

namespace foxgrid::cli {

template <class T>
void describe_setup(const SolverSetup& setup, const SystemInput<T>& input,
                    const SolveArguments& arguments, const std::string& precision, Report& report);

void describe_result(const SolveResult& result, std::uint64_t checksum,
                     const SolveArguments& arguments, Report& report);

// What to try after a solve that did not converge.
std::string advice(const SolveResult& result, const SolverSetup& setup,
                   const std::string& precision);

}  // namespace foxgrid::cli
