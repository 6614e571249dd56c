// What a run's figures were measured on, in words for a report.
#pragma once

#include <string>

namespace foxgrid::cli {

// Of this rank's node. Where Linux has no name for it, as on Arm, it is the architecture's.
std::string cpu_name();

// Such as "Open MPI v4.1.4".
std::string mpi_name();

// Whether MPI is SimGrid's.
bool is_simulated();

}  // namespace foxgrid::cli
