// Ends the job if a rank stops answering. A thread on each rank sends the next a heartbeat, so a
// rank that is merely busy still answers, and the cost does not grow with the ranks.
#pragma once

#include <mpi.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace foxgrid::cli {

// The environment's FOXGRID_WATCHDOG, or else 60. It is 0 if off, and negative if not a number.
double watchdog_seconds();

class Watchdog {
 public:
  // Collective, as the destructor is. It does nothing unless all ranks have MPI_THREAD_MULTIPLE.
  explicit Watchdog(double seconds);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Whether any rank gave negative seconds.
  [[nodiscard]] bool has_bad_setting() const { return has_bad_setting_; }

 private:
  void watch(double seconds);

  bool has_bad_setting_ = false;
  MPI_Comm ring_ = MPI_COMM_NULL;
  int previous_ = 0;
  int next_ = 0;
  std::string previous_host_;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_ending_ = false;
  std::thread thread_;
};

// For a failure that the other ranks cannot be told of.
[[noreturn]] void abort_job(const std::string& message);

}  // namespace foxgrid::cli
