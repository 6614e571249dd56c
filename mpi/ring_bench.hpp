#pragma once

#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// In seconds.
struct RingTimes {
  double shift = 0;
  double broadcast = 0;
  double allreduce = 0;
  bool correct = true;
};

// Collective. Times each kind of transfer among all ranks, and checks every byte that arrives.
RingTimes time_ring(const Runtime& runtime, std::int64_t bytes, int repeats);

}  // namespace foxgrid::detail
