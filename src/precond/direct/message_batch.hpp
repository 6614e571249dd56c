#pragma once

#include <vector>

#include "mpi/transport.hpp"

namespace foxgrid::detail {

// Transfers that all ranks of a team list alike. Each keeps those that it is one end of.
class MessageBatch {
 public:
  explicit MessageBatch(Transport& net) : net_(net) {}

  template <class V>
  void pass(int from, int to, DeviceSpan<V> items) {
    if (from == to || items.empty()) return;
    if (from == net_.comm().rank()) sends_.push_back({to, readable_bytes(items)});
    if (to == net_.comm().rank()) receives_.push_back({from, writable_bytes(items)});
  }

  void exchange(Stream& on) {
    net_.exchange(sends_, receives_, on);
    sends_.clear();
    receives_.clear();
  }

 private:
  Transport& net_;
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
};

}  // namespace foxgrid::detail
