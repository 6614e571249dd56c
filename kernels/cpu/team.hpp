#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <exception>

#include "kernels/base/integers.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail::cpu {

// A rank's threads. The calling thread is number 0, and is the one that keeps transfers moving.
class Team {
 public:
  static constexpr std::int64_t bytes_per_thread = std::int64_t{128} * 1024;

  explicit Team(int threads) : threads_(threads) {}

  [[nodiscard]] int threads() const { return threads_; }

  // Calls body(thread, threads) on as many threads as `bytes` of memory traffic can pay for.
  template <class Body>
  void run(std::int64_t bytes, const Body& body) const {
    const auto wanted =
        static_cast<int>(std::min<std::int64_t>(bytes / bytes_per_thread, threads_));
    if (wanted <= 1) return body(0, 1);
    std::exception_ptr error;
#pragma omp parallel num_threads(wanted)
    try {
      body(omp_get_thread_num(), omp_get_num_threads());
    } catch (...) {
#pragma omp critical(foxgrid_team_error)
      error = std::current_exception();
    }
    if (error) std::rethrow_exception(error);
  }

  // Calls body(range) with each thread's share of `count` items.
  template <class Body>
  void share(std::int64_t count, std::int64_t bytes, const Body& body) const {
    run(bytes, [&](int thread, int threads) { body(even_share(count, thread, threads)); });
  }

  void watch(HostWork& work) { watched_ = &work; }
  // For thread 0, between pieces of compute.
  void poll() const {
    if (watched_ != nullptr) watched_->progress();
  }

 private:
  int threads_;
  HostWork* watched_ = nullptr;
};

// Of a device that make_cpu_device() made.
const Team& team_of(Device& device);

}  // namespace foxgrid::detail::cpu
