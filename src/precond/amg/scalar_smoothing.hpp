#pragma once

#include <vector>

#include "precond/amg/aggregation.hpp"

namespace foxgrid::detail {

struct Smoothing {
  double damping = 0;           // 0 leaves each row of P in one aggregate
  std::int64_t most_links = 0;  // and so do more links than this, which would fill the next level
};

// Collective. P = (I - damping D^-1 A) T for a scalar matrix with one mode. T is that mode, cut
// into the aggregates, over the coarse one, which is split as `coarse` says.
//
// Weak links and small entries would widen every coarser level for little gain, and are left out.
// The rest of each row makes up for them, so that P still reproduces the mode. A node that
// is in no aggregate takes the value that its neighbours give it.
BlockMatrix smooth_scalar(const Runtime& runtime, const BlockMatrix& a,
                          const std::vector<double>& inverse_diagonal, Smoothing smoothing,
                          const Aggregates& aggregates, const std::vector<double>& mode,
                          const RowPartition& coarse, const std::vector<double>& coarse_mode);

}  // namespace foxgrid::detail
