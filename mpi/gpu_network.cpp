#include "mpi/gpu_network.hpp"

#include <fmt/core.h>

namespace foxgrid::detail {

class GpuNetwork::Collector final : public Transport {
 public:
  Collector(const Communicator& comm, GpuNetwork& network, void* link)
      : Transport(comm), network_(network), link_(link) {}

 private:
  void start_broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on) override {
    add(Transfer::Kind::broadcast, bytes, root);
    network_.flush(on);
  }

  void start_exchange(std::span<const Send> sends, std::span<const Receive> receives,
                      Stream& on) override {
    for (const Receive& receive : receives)
      add(Transfer::Kind::receive, receive.bytes, receive.peer);
    for (const Send& send : sends) {
      add(Transfer::Kind::send, {const_cast<std::byte*>(send.bytes.data()), send.bytes.size()},
          send.peer);
    }
    network_.flush(on);
  }

  void start_allreduce(DeviceSpan<std::int64_t> words, Stream& on) override {
    add(Transfer::Kind::allreduce, writable_bytes(words), 0);
    network_.flush(on);
  }

  void start_allgather(DeviceSpan<std::byte> all, Stream& on) override {
    add(Transfer::Kind::allgather, all, 0);
    network_.flush(on);
  }

  void add(Transfer::Kind kind, DeviceSpan<std::byte> bytes, int peer) {
    if (!bytes.empty()) network_.collected_.push_back({kind, bytes, peer, &comm(), link_});
  }

  GpuNetwork& network_;
  void* link_;
};

std::unique_ptr<Transport> GpuNetwork::make_transport(const Communicator& comm, void* link) {
  return std::make_unique<Collector>(comm, *this, link);
}

void GpuNetwork::begin_group(Stream& /*on*/) { grouped_ = true; }

void GpuNetwork::end_group(Stream& on) {
  grouped_ = false;
  flush(on);
}

void GpuNetwork::flush(Stream& on) {
  if (grouped_ || collected_.empty()) return;
  run(collected_, on);
  collected_.clear();
}

std::string timeout_message(std::string_view library, double seconds) {
  return fmt::format(
      "{} has finished no transfer for {:g} s, so another rank has died or is stuck; if it is only "
      "slow, set FOXGRID_TIMEOUT to more seconds",
      library, seconds);
}

}  // namespace foxgrid::detail
