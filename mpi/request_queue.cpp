#include "mpi/request_queue.hpp"

#include <algorithm>

namespace foxgrid::detail {

void RequestQueue::send(const Communicator& comm, const Outgoing& message) {
  comm.start(message, Tag::transport, requests_);
}

void RequestQueue::receive(const Communicator& comm, const Incoming& message,
                           const Communicator* relay) {
  held_back_.push_back({&comm, message, relay});
}

// Receives start after the sends. A long message waits for its receiver's consent, and a peer that
// had ours before our request to send would queue its own consent behind its data. The two
// directions of the link would then take turns.
void RequestQueue::submit(Stream& on) {
  for (Receipt& receipt : held_back_) {
    receipt.request = issued();
    receipt.comm->start(receipt.message, Tag::transport, requests_);
    if (receipt.relay == nullptr) continue;
    requests_.resize(requests_.size() + receipt.relay->size() - 2, MPI_REQUEST_NULL);
    to_relay_.push_back(receipt);
  }
  held_back_.clear();
  if (submitted_ == issued()) return;
  submitted_ = issued();
  on.wait(*this, submitted_);
  since_poll_ = {};
}

// One test moves about one fragment of a message. So the longer the link has been left alone, the
// more tests it gets, which keeps their cost to about a hundredth of the time.
void RequestQueue::progress() {
  if (requests_.empty()) return;
  constexpr double seconds_per_test = 3e-4;
  constexpr double most_tests = 64;
  auto tests = static_cast<int>(std::min(1 + since_poll_.seconds() / seconds_per_test, most_tests));
  for (; tests > 0 && !requests_.empty(); --tests) test();
  since_poll_ = {};
}

void RequestQueue::finish(std::uint64_t ticket) {
  if (ticket <= retired_) return;
  const auto count = static_cast<int>(ticket - retired_);
  meter_.wait_for([&] {
    while (!to_relay_.empty() && to_relay_.front().request < ticket) {
      check_mpi(MPI_Wait(at(to_relay_.front().request), MPI_STATUS_IGNORE));
      pass_on_first_relay();
    }
    check_mpi(MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE));
  });
  retire(count);
}

void RequestQueue::test() {
  int done = 0;
  while (!to_relay_.empty()) {
    check_mpi(MPI_Test(at(to_relay_.front().request), &done, MPI_STATUS_IGNORE));
    if (done == 0) return;
    pass_on_first_relay();
  }
  check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done,
                        MPI_STATUSES_IGNORE));
  if (done != 0) retire(std::ssize(requests_));
}

void RequestQueue::pass_on_first_relay() {
  auto [comm, message, relay, request] = to_relay_.front();
  to_relay_.pop_front();
  for (int distance = 1; distance < relay->size(); ++distance) {
    const int peer = (relay->rank() + distance) % relay->size();
    if (peer == message.peer) continue;
    check_mpi(MPI_Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), MPI_BYTE,
                        peer, static_cast<int>(Tag::transport), relay->get(), at(++request)));
  }
}

void RequestQueue::retire(std::int64_t count) {
  requests_.erase(requests_.begin(), requests_.begin() + count);
  retired_ += count;
}

}  // namespace foxgrid::detail
