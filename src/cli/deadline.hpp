#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <utility>

namespace foxgrid::cli {

// Calls `on_expiry` from a thread of its own, unless it is destroyed first. Time is counted in that
// thread's ticks, so it stands still while the process is suspended.
class Deadline {
 public:
  Deadline(double seconds, std::function<void()> on_expiry)
      : thread_([seconds, on_expiry = std::move(on_expiry), cancelled = cancel_.get_future()] {
          constexpr std::chrono::duration<double> tick(0.25);
          for (auto waited = 0 * tick; waited.count() < seconds; waited += tick) {
            if (cancelled.wait_for(tick) == std::future_status::ready) return;
          }
          on_expiry();
        }) {}
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

  ~Deadline() {
    cancel_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> cancel_;
  std::thread thread_;
};

}  // namespace foxgrid::cli
