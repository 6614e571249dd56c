// What the operating system lets this process use.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace foxgrid::detail {

// The physical cores that this process may run on, each named by its first hardware thread.
std::vector<int> usable_cores();

// The cores' worth of time that the control group allows, if it is limited.
std::optional<double> core_quota();

// The thread count that OMP_NUM_THREADS or omp_set_num_threads() has left in force.
int openmp_threads();

// The node's memory, or the control group's limit if that is lower.
std::int64_t node_memory_bytes();

}  // namespace foxgrid::detail
