// Ends the job if a rank stops answering. A thread on each rank sends the next a heartbeat, so a
// rank that is merely busy still answers, and the cost does not grow with the ranks. Until MPI has
// told the ranks where the others are, a deadline stands in for it. Neither thread calls MPI.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "cli/deadline.hpp"
#include "cli/heartbeat_socket.hpp"

namespace foxgrid::cli {

class Watchdog {
 public:
  // For before MPI_Init. Reads FOXGRID_WATCHDOG, and starts the deadline.
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  // For after MPI_Finalize. Waits until the watched rank has got as far.
  ~Watchdog();

  // Collective. Replaces the deadline by heartbeats.
  void connect();

  // Whether FOXGRID_WATCHDOG is not a number of seconds on some rank. Known once connected.
  [[nodiscard]] bool has_bad_setting() const { return seconds_ < 0; }

 private:
  // Both are collective.
  void open_ring(int previous, int next);
  bool hears_first_beat();

  void watch(bool has_heard);

  double seconds_;  // of silence that end the job; 0 if off
  std::optional<Deadline> start_deadline_;
  std::optional<HeartbeatSocket> socket_;
  std::string watched_;  // such as "rank 3 on node1"
  std::atomic<bool> has_finished_ = false;
  std::thread thread_;
};

// For a failure that the other ranks cannot be told of. Only for the thread that started MPI.
[[noreturn]] void abort_job(const std::string& message);

}  // namespace foxgrid::cli
