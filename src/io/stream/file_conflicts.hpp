#pragma once

#include <vector>

#include "foxgrid/job_files.hpp"

namespace foxgrid::detail {

// For one rank. Throws if an output would destroy an input or another output.
void refuse_conflicts(const std::vector<FileUse>& files);

}  // namespace foxgrid::detail
