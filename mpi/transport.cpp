#include "mpi/transport.hpp"

namespace foxgrid::detail {

void Transport::broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on) {
  if (comm_.size() == 1 || bytes.empty()) return;
  const bool sends = comm_.rank() == root;
  comm_.meter().count(sends ? bytes.size() : 0, sends ? 0 : bytes.size());
  start_broadcast(bytes, root, on);
}

void Transport::exchange(std::span<const Send> sends, std::span<const Receive> receives,
                         Stream& on) {
  if (sends.empty() && receives.empty()) return;
  for (const Send& send : sends) {
    if (!send.bytes.empty()) comm_.meter().count(send.bytes.size(), 0);
  }
  for (const Receive& receive : receives) comm_.meter().bytes_received += receive.bytes.size();
  start_exchange(sends, receives, on);
}

void Transport::allreduce(DeviceSpan<ExactSum> sums, Stream& on, Overlap overlap) {
  if (comm_.size() == 1 || sums.empty()) return;
  comm_.meter().count(sums.bytes(), sums.bytes());
  const DeviceSpan words(reinterpret_cast<std::int64_t*>(sums.data()),
                         sums.size() * ExactSum::word_count);
  if (overlap == Overlap::wanted) return start_overlapped_allreduce(words, on);
  start_allreduce(words, on);
}

void Transport::allgather(DeviceSpan<std::byte> all, Stream& on) {
  if (comm_.size() == 1 || all.empty()) return;
  const std::int64_t own = all.size() / comm_.size();
  comm_.meter().count(own, all.size() - own);
  start_allgather(all, on);
}

}  // namespace foxgrid::detail
