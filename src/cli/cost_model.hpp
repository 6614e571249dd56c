// Predicts a task's time on any number of ranks, from timings on the present ones. The formulas are
// in docs/scaling.md.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "foxgrid/context.hpp"

namespace foxgrid::cli {

// A level is one doubling of the ranks in a collective.
struct NetworkModel {
  double message_seconds = 0;
  double byte_seconds = 0;
  double broadcast_byte_seconds = 0;  // in each level
  double allreduce_level_seconds = 0;
};

// From a result for each size, in rising order, on at least 2 ranks.
NetworkModel fit_network(int ranks, const std::vector<std::int64_t>& bytes,
                         const std::vector<NetworkBenchResult>& results);

struct Timing {
  int ranks = 0;
  double seconds = 0;
};

struct Workload {
  std::function<double(int ranks)> seconds;
  int most_ranks = 1;  // that it can be divided among
};

// An iteration with a diagonal preconditioner. `halo_bytes` is the most that a rank received in
// one.
Workload cg_workload(const NetworkModel& network, Timing measured, std::int64_t rows,
                     std::int64_t nonzeros, double halo_bytes, double value_bytes);

// A square product of order n, from the time of one of order `measured_n` in one layer.
Workload fox_workload(const NetworkModel& network, Timing measured, std::int64_t measured_n,
                      std::int64_t n, double value_bytes);

inline constexpr double least_efficiency = 0.7;

struct Forecast {
  std::vector<Timing> curve;  // at the powers of two
  Timing fastest;
  Timing efficient;  // the most ranks that keep least_efficiency
};

Forecast forecast_of(const Workload& workload);

}  // namespace foxgrid::cli
