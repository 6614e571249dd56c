// The limits that Linux's control groups put on this process, as Slurm and containers set them.
#pragma once

#include <cstdint>
#include <limits>

namespace foxgrid::detail {

// The tightest limit of the process's own group and its ancestors, in version 2 or version 1.
struct CgroupLimit {
  double amount = std::numeric_limits<double>::infinity();
  // Names the group that sets it, whose processes share the amount. It is 0 if none does.
  std::uint64_t group = 0;
};

// In bytes.
CgroupLimit cgroup_memory_limit();

// In cores' worth of time.
CgroupLimit cgroup_cpu_limit();

}  // namespace foxgrid::detail
