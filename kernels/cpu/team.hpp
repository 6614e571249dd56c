#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <optional>

#include "kernels/base/integers.hpp"
#include "kernels/cpu/throttle.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail::cpu {

// A rank's threads. The calling thread is number 0, and is the one that keeps transfers moving.
class Team {
 public:
  static constexpr std::int64_t bytes_per_thread = std::int64_t{128} * 1024;

  // One that `gives_way` uses fewer threads while other programs hold the cores.
  explicit Team(int threads, bool gives_way = false) : threads_(threads) {
    if (gives_way) throttle_.emplace(threads);
  }

  [[nodiscard]] int threads() const { return threads_; }

  // Calls body(thread, threads) on as many threads as `bytes` of memory traffic can pay for. That
  // count depends on the bytes alone. On a busy node one real thread may make several of the calls,
  // so none may wait for another. If some throw, the first of those errors comes out.
  template <class Body>
  void run(std::int64_t bytes, const Body& body) const {
    const int calls = threads_for(bytes);
    run_together(bytes, [&](int thread, int threads) {
      const Range own =
          threads == calls ? Range{thread, thread + 1} : even_share(calls, thread, threads);
      for (auto call = static_cast<int>(own.first); call < own.last; ++call) body(call, calls);
    });
  }

  // The same for a body whose threads wait for each other. Their count may change from run to run.
  template <class Body>
  void run_together(std::int64_t bytes, const Body& body) const {
    int threads = threads_for(bytes);
    Throttle* const throttle =
        threads > 1 && throttle_ && omp_in_parallel() == 0 ? &*throttle_ : nullptr;
    if (throttle != nullptr) threads = throttle->begin(threads);
    if (threads == 1) return body(0, 1);
    std::exception_ptr error;
    int first_to_fail = threads;
#pragma omp parallel num_threads(threads)
    {
      const int thread = omp_get_thread_num();
      try {
        if (throttle != nullptr) throttle->arrive(thread);
        body(thread, omp_get_num_threads());
        if (throttle != nullptr) throttle->leave(thread);
      } catch (...) {
#pragma omp critical(foxgrid_team_error)
        if (thread < first_to_fail) {
          first_to_fail = thread;
          error = std::current_exception();
        }
      }
    }
    if (error) std::rethrow_exception(error);
    if (throttle != nullptr) throttle->end(threads);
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
  [[nodiscard]] int threads_for(std::int64_t bytes) const {
    return static_cast<int>(std::clamp<std::int64_t>(bytes / bytes_per_thread, 1, threads_));
  }

  int threads_;
  mutable std::optional<Throttle> throttle_;
  HostWork* watched_ = nullptr;
};

// Of a device that make_cpu_device() made.
const Team& team_of(Device& device);

}  // namespace foxgrid::detail::cpu
