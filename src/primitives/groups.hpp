// Select and partition of a whole array in memory, with its results dealt out as asked.
#pragma once

#include "foxgrid/primitives_detail.hpp"
#include "mpi/site.hpp"

namespace foxgrid::detail {

// Collective. Refuses outputs that are too short before it writes any.
GroupResult make_groups(const Site& site, PartitionKernel& kernel, const GroupRequest& request);

}  // namespace foxgrid::detail
