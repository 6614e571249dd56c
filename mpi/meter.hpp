// Traffic counters. Everything that a context sends goes through its one meter.
#pragma once

#include <chrono>
#include <cstdint>

namespace foxgrid::detail {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// A collective counts as one message of this rank's payload, however the library routes it.
struct Meter {
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t messages = 0;
  double wait_seconds = 0;

  void count(std::int64_t sent, std::int64_t received) {
    bytes_sent += sent;
    bytes_received += received;
    ++messages;
  }

  template <class Blocking>
  void wait_for(const Blocking& call) {
    const Stopwatch watch;
    call();
    wait_seconds += watch.seconds();
  }
};

}  // namespace foxgrid::detail
