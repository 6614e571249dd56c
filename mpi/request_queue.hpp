// The MPI requests that a CPU's streams wait for. They advance only inside MPI calls, so kernels
// test them between pieces of compute.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "kernels/device.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

// Transfers are added in batches, each ended by submit(). A ticket is the number of requests ever
// made.
class RequestQueue final : public HostWork {
 public:
  explicit RequestQueue(Meter& meter) : meter_(meter) {}

  // The request for a non-blocking collective, which the caller starts at once.
  MPI_Request* add_collective() { return &requests_.emplace_back(); }
  void send(const Communicator& comm, const Outgoing& message);
  // With `relay`, a duplicate of `comm`, the message is passed on there to all ranks but its
  // sender, in the order of these calls. It must then be no longer than a chunk.
  void receive(const Communicator& comm, const Incoming& message,
               const Communicator* relay = nullptr);
  // Later work on the stream waits for the batch.
  void submit(Stream& on);

  void progress() override;
  void finish(std::uint64_t ticket) override;

 private:
  struct Receipt {
    const Communicator* comm;
    Incoming message;
    const Communicator* relay;
    // Of the receive. Those of the relay's sends follow it, and are null until it has arrived.
    std::uint64_t request = 0;
  };

  [[nodiscard]] std::uint64_t issued() const { return retired_ + requests_.size(); }
  [[nodiscard]] MPI_Request* at(std::uint64_t request) { return &requests_[request - retired_]; }
  void test();
  void pass_on_first_relay();
  void retire(std::int64_t count);

  Meter& meter_;
  std::vector<MPI_Request> requests_;
  std::vector<Receipt> held_back_;
  std::deque<Receipt> to_relay_;
  std::uint64_t retired_ = 0;
  std::uint64_t submitted_ = 0;
  Stopwatch since_poll_;
};

}  // namespace foxgrid::detail
