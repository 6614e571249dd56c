#pragma once

#include <vector>

#include "cli/arguments.hpp"

namespace foxgrid::cli {

// Every file that the command line names, for check_files(). An option that takes a file belongs
// here too.
std::vector<FileUse> named_files(const Arguments& arguments);

}  // namespace foxgrid::cli
