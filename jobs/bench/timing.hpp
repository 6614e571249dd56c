// The method that all benchmarks share: contenders take turns, and medians are compared.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "kernels/base/integers.hpp"

namespace foxgrid::bench {

inline double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

struct Contender {
  std::string name;
  std::function<void()> run;
  std::function<void()> prepare = [] {};  // before each run, untimed
  std::vector<double> seconds = {};

  [[nodiscard]] double median() const { return median_of(seconds); }
  // This one's time over another's. Each round is compared by itself, so a slow spell of the
  // machine falls on both.
  [[nodiscard]] std::vector<double> ratios_to(const Contender& other) const {
    std::vector<double> ratios(seconds.size());
    std::transform(seconds.begin(), seconds.end(), other.seconds.begin(), ratios.begin(),
                   std::divides());
    return ratios;
  }
  [[nodiscard]] double over(const Contender& other) const { return median_of(ratios_to(other)); }
  // From the fastest run to the slowest, in percent of the median.
  [[nodiscard]] double spread() const {
    const auto [least, most] = std::minmax_element(seconds.begin(), seconds.end());
    return 100 * (*most - *least) / median();
  }
};

// Collective. Of the slowest rank.
inline double seconds_of(const std::function<void()>& run) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  run();
  double seconds = MPI_Wtime() - start;
  // A rank that is done sleeps, since its spinning could slow another.
  MPI_Request slowest = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &slowest);
  for (int done = 0; MPI_Test(&slowest, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  return seconds;
}

// Collective. One round to warm up, then those that count.
inline void race(std::vector<Contender>& contenders, int rounds = 11) {
  for (int round = 0; round <= rounds; ++round) {
    for (Contender& contender : contenders) {
      contender.prepare();
      const double seconds = seconds_of(contender.run);
      if (round > 0) contender.seconds.push_back(seconds);
    }
  }
}

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  if (world_rank() == 0) std::puts(fmt::format(format, std::forward<Args>(args)...).c_str());
  std::fflush(stdout);
}

// A time means nothing if the answer is wrong.
inline void require(bool holds, const std::string& what) {
  if (holds) return;
  fmt::print(stderr, "failed: {}\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// In [0, 1), and the same on every rank.
inline double random_at(std::int64_t i, std::int64_t j) {
  return static_cast<double>(detail::hash_pair(i, j) >> 11U) * 0x1p-53;
}

inline std::int64_t size_argument(int argc, char** argv, int position, std::int64_t fallback) {
  return position < argc ? std::strtoll(argv[position], nullptr, 10) : fallback;
}

}  // namespace foxgrid::bench
