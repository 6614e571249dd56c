// The times of a benchmark's runs.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

namespace foxgrid::cli {

// Collective. Each run's time on its slowest rank, in rising order.
inline std::vector<double> slowest_times(std::vector<double> seconds) {
  MPI_Allreduce(MPI_IN_PLACE, seconds.data(), static_cast<int>(seconds.size()), MPI_DOUBLE, MPI_MAX,
                MPI_COMM_WORLD);
  std::sort(seconds.begin(), seconds.end());
  return seconds;
}

inline double median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

}  // namespace foxgrid::cli
