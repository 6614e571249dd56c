#pragma once

#include "foxgrid/array_files.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// Collective.
ArrayBenchResult run_array_bench(const Runtime& runtime, const ArrayBenchOptions& options);

}  // namespace foxgrid::detail
