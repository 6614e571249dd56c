// The seam for moving device memory between ranks.
//
// A transfer is work on a stream: it starts after what was queued there before, and what is
// queued later waits for it. To overlap it with compute, give it a stream of its own. All ranks
// issue their transfers in one order.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "kernels/base/exact_sum.hpp"
#include "kernels/base/views.hpp"
#include "kernels/device.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

template <class T>
DeviceSpan<const std::byte> readable_bytes(DeviceSpan<T> memory) {
  return {reinterpret_cast<const std::byte*>(memory.data()), memory.bytes()};
}

template <class T>
DeviceSpan<std::byte> writable_bytes(DeviceSpan<T> memory) {
  return {reinterpret_cast<std::byte*>(memory.data()), memory.bytes()};
}

// Whether other streams have work to do meanwhile.
enum class Overlap { none, wanted };

struct Send {
  int peer;
  DeviceSpan<const std::byte> bytes;
};

struct Receive {
  int peer;
  DeviceSpan<std::byte> bytes;
};

// Transfers among the ranks of one communicator, which it borrows. It counts them, and drops
// those that are empty or have nowhere to go.
class Transport {
 public:
  explicit Transport(const Communicator& comm) : comm_(comm) {}
  virtual ~Transport() = default;

  [[nodiscard]] const Communicator& comm() const { return comm_; }

  // Collective. The root's memory is only read.
  void broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on);
  // Pairs match in order, with equal sizes. No rank is its own peer.
  void exchange(std::span<const Send> sends, std::span<const Receive> receives, Stream& on);
  // Collective, in place.
  void allreduce(DeviceSpan<ExactSum> sums, Stream& on, Overlap overlap = Overlap::none);
  // Collective, in place. `all` has an equal part for each rank.
  void allgather(DeviceSpan<std::byte> all, Stream& on);

 private:
  virtual void start_broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on) = 0;
  // Must skip the empty messages.
  virtual void start_exchange(std::span<const Send> sends, std::span<const Receive> receives,
                              Stream& on) = 0;
  virtual void start_allreduce(DeviceSpan<std::int64_t> words, Stream& on) = 0;
  virtual void start_overlapped_allreduce(DeviceSpan<std::int64_t> words, Stream& on) {
    start_allreduce(words, on);
  }
  virtual void start_allgather(DeviceSpan<std::byte> all, Stream& on) = 0;

  const Communicator& comm_;
};

// Makes the transports of one kind, and must outlive them.
class Network {
 public:
  virtual ~Network() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  // Collective over all ranks of the context, which give communicators of one size.
  virtual std::unique_ptr<Transport> connect(const Communicator& comm) = 0;
  // As Device::capture, or empty if a graph cannot hold these transfers.
  virtual std::function<void()> capture(Stream& /*on*/, const std::function<void()>& /*enqueue*/) {
    return {};
  }

  // The broadcasts and exchanges that `queue` puts on the stream may run at the same time. It
  // must queue nothing else.
  template <class Queue>
  void together(Stream& on, const Queue& queue) {
    begin_group(on);
    queue();
    end_group(on);
  }

 private:
  virtual void begin_group(Stream& on) = 0;
  virtual void end_group(Stream& on) = 0;
};

// MPI, for a device whose memory the host can address.
std::unique_ptr<Network> make_mpi_network(Meter& meter);

}  // namespace foxgrid::detail
