// Work that runs only when something needs it to have run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <utility>

namespace foxgrid::standin {

class Queue {
 public:
  // Returns whether it has finished. If not, it waits for another process and is called again.
  using Work = std::function<bool()>;

  // After the first `steps` of a queue. A queue that is gone has run them.
  struct Point {
    std::weak_ptr<Queue> queue;
    std::size_t steps = 0;
  };

  // A dry run follows the waits and does no work.
  enum class Run { real, dry };

  void push(Work work) { steps_.push_back({std::move(work), {}}); }
  void push_wait(Point point) { steps_.push_back({nullptr, std::move(point)}); }
  [[nodiscard]] std::size_t size() const { return dropped_ + steps_.size(); }
  [[nodiscard]] bool has_run(std::size_t steps) const { return done_ >= steps; }

  // Runs these steps, and of other queues only what they wait for. Returns whether all finished.
  bool run_to(std::size_t steps, Run run = Run::real) {
    for (; done_ < steps; ++done_) {
      const Step& step = steps_[done_ - dropped_];
      const auto other = step.after.queue.lock();
      if (other && !other->run_to(step.after.steps, run)) return false;
      if (step.work && run == Run::real && !step.work()) return false;
    }
    return true;
  }

  [[nodiscard]] bool has_work() const {
    return std::any_of(steps_.begin() + static_cast<std::ptrdiff_t>(done_ - dropped_), steps_.end(),
                       [](const Step& step) { return step.work != nullptr; });
  }

  // A graph's queue runs again, and a stream's lets go of what it has run.
  void rewind() { done_ = dropped_; }
  void drop_done() {
    for (; dropped_ < done_; ++dropped_) steps_.pop_front();
  }

 private:
  struct Step {
    Work work;
    Point after;
  };

  std::deque<Step> steps_;
  std::size_t dropped_ = 0;
  std::size_t done_ = 0;
};

}  // namespace foxgrid::standin
