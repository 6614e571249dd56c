// Uses fewer threads while other programs hold the cores. A thread that waits for a core stalls the
// whole team for a time slice, which can be as long as hundreds of kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace foxgrid::detail::cpu {

// Halves the threads when they have waited too much, and tries more after a pause. Times are in
// seconds.
class ThrottlePolicy {
 public:
  explicit ThrottlePolicy(int threads) : most_(threads) {}

  [[nodiscard]] int allowed() const { return allowed_; }
  [[nodiscard]] bool wants_more(double now) const { return allowed_ < most_ && now >= pause_end_; }
  // The node's count of idle CPUs only puts a try off. It knows nothing of pinning or priorities.
  void try_more(double now, int idle_cpus);
  // Of `threads` that were at work, one has `waited` for so long in the `elapsed` time.
  void observe(double now, double elapsed, double waited, int threads);

 private:
  int most_;
  int allowed_ = 1;
  bool is_on_trial_ = false;
  double credit_ = 0;  // the waiting that would still be borne
  double pause_ = 0;
  double pause_end_ = 0;
  std::optional<double> put_off_since_;
};

// Gives that policy what Linux has counted of each thread's waits.
class Throttle {
 public:
  explicit Throttle(int threads) : policy_(threads), waits_(threads) {}

  // For thread 0, before and after a piece of work. The first says how many threads may do it.
  int begin(int wanted);
  void end(int threads);
  // For each of those threads, before and after its part.
  void arrive(int thread);
  void leave(int thread);

 private:
  struct alignas(64) Waits {
    std::int64_t id = 0;  // of the thread; 0 if it has not been seen since the team changed
    double total = 0;
    double recent = 0;
  };

  ThrottlePolicy policy_;
  std::vector<Waits> waits_;
  int allowed_ = 0;
  double last_look_ = 0;
  double begun_ = 0;
  bool is_looking_ = false;  // which takes some microseconds, and so is done only now and then
};

}  // namespace foxgrid::detail::cpu
