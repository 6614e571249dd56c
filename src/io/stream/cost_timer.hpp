// Measures the time and traffic that a result reports for each part of a call.
#pragma once

#include "foxgrid/context.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

class CostWatch {
 public:
  explicit CostWatch(const Communicator& comm)
      : meter_(comm.meter()),
        start_{meter_.bytes_sent, meter_.bytes_received, meter_.messages, meter_.wait_seconds} {}

  // Since this was made, plus an earlier cost.
  [[nodiscard]] Cost cost(Cost earlier = {}) const {
    earlier.seconds += watch_.seconds();
    earlier.traffic.bytes_sent += meter_.bytes_sent - start_.bytes_sent;
    earlier.traffic.bytes_received += meter_.bytes_received - start_.bytes_received;
    earlier.traffic.messages += meter_.messages - start_.messages;
    earlier.traffic.wait_seconds += meter_.wait_seconds - start_.wait_seconds;
    return earlier;
  }

 private:
  const Meter& meter_;
  Traffic start_;
  Stopwatch watch_;
};

// Adds the cost of its lifetime to a total.
class CostTimer {
 public:
  CostTimer(const Communicator& comm, Cost& total) : watch_(comm), total_(total) {}
  CostTimer(const CostTimer&) = delete;
  CostTimer& operator=(const CostTimer&) = delete;
  ~CostTimer() { total_ = watch_.cost(total_); }

 private:
  CostWatch watch_;
  Cost& total_;
};

}  // namespace foxgrid::detail
