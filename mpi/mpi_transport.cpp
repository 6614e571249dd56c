#include <algorithm>
#include <vector>

#include "kernels/base/failure.hpp"
#include "mpi/sum_window.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {
namespace {

// A ticket is the number of requests ever started.
class RequestQueue final : public HostWork {
 public:
  explicit RequestQueue(Meter& meter) : meter_(meter) {}

  template <class Start>
  void add(Stream& on, const Start& start) {
    start(requests_);
    on.wait(*this, retired_ + requests_.size());
  }

  void progress() override {
    if (requests_.empty()) return;
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done,
                          MPI_STATUSES_IGNORE));
    if (done != 0) retire(std::ssize(requests_));
  }

  void finish(std::uint64_t ticket) override {
    if (ticket <= retired_) return;
    const auto count = static_cast<int>(ticket - retired_);
    meter_.wait_for([&] { check_mpi(MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE)); });
    retire(count);
  }

 private:
  void retire(std::int64_t count) {
    requests_.erase(requests_.begin(), requests_.begin() + count);
    retired_ += count;
  }

  Meter& meter_;
  std::vector<MPI_Request> requests_;
  std::uint64_t retired_ = 0;
};

// One queue of transfers serves all communicators. Overlapped sums have their own, so that a wait
// for a later halo is not a wait for them.
class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(Meter& meter) : transfers_(meter), sums_(meter) {}

  [[nodiscard]] std::string name() const override { return "mpi"; }
  std::unique_ptr<Transport> connect(const Communicator& comm) override;

  // These call start(requests) once the stream's earlier work is done.
  template <class Start>
  void queue(Stream& on, const Start& start) {
    if (!grouped_) on.synchronize();
    transfers_.add(on, start);
  }
  template <class Start>
  void queue_sum(Stream& on, const Start& start) {
    on.synchronize();
    sums_.add(on, start);
  }

 private:
  void begin_group(Stream& on) override {
    on.synchronize();
    grouped_ = true;
  }
  void end_group(Stream& /*on*/) override { grouped_ = false; }

  RequestQueue transfers_;
  RequestQueue sums_;
  bool grouped_ = false;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(const Communicator& comm, MpiNetwork& network)
      : Transport(comm), network_(network) {}

 private:
  void start_broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on) override {
    network_.queue(on, [&](std::vector<MPI_Request>& requests) {
      comm().in_chunks(bytes.size(), 1, [&](std::int64_t first, int count) {
        check_mpi(MPI_Ibcast(bytes.data() + first, count, MPI_BYTE, root, comm().get(),
                             &requests.emplace_back()));
      });
    });
  }

  void start_exchange(std::span<const Send> sends, std::span<const Receive> receives,
                      Stream& on) override {
    const auto host = [](auto bytes) { return std::span(bytes.data(), bytes.size()); };
    network_.queue(on, [&](std::vector<MPI_Request>& requests) {
      for (const Receive& receive : receives) {
        comm().start(Incoming{receive.peer, host(receive.bytes)}, Tag::transport, requests);
      }
      for (const Send& send : sends) {
        comm().start(Outgoing{send.peer, host(send.bytes)}, Tag::transport, requests);
      }
    });
  }

  // The next kernel needs the result, and the blocking collectives have the lower latency.
  void start_allreduce(DeviceSpan<std::int64_t> words, Stream& on) override {
    on.synchronize();
    window_.allreduce(std::span(words.data(), words.size()), [&](std::span<std::int64_t> part) {
      comm().in_chunks(std::ssize(part), sizeof(std::int64_t), [&](std::int64_t first, int count) {
        comm().meter().wait_for([&] {
          check_mpi(
              MPI_Allreduce(MPI_IN_PLACE, &part[first], count, MPI_INT64_T, MPI_SUM, comm().get()));
        });
      });
    });
  }

  void start_overlapped_allreduce(DeviceSpan<std::int64_t> words, Stream& on) override {
    network_.queue_sum(on, [&](std::vector<MPI_Request>& requests) {
      comm().in_chunks(words.size(), sizeof(std::int64_t), [&](std::int64_t first, int count) {
        check_mpi(MPI_Iallreduce(MPI_IN_PLACE, words.data() + first, count, MPI_INT64_T, MPI_SUM,
                                 comm().get(), &requests.emplace_back()));
      });
    });
  }

  void start_allgather(DeviceSpan<std::byte> all, Stream& on) override {
    on.synchronize();
    const int own = narrow<int>(all.size() / comm().size(), "bytes in an allgather");
    comm().meter().wait_for([&] {
      check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), own, MPI_BYTE, comm().get()));
    });
  }

  MpiNetwork& network_;
  SumWindow window_;
};

std::unique_ptr<Transport> MpiNetwork::connect(const Communicator& comm) {
  return std::make_unique<MpiTransport>(comm, *this);
}

}  // namespace

std::unique_ptr<Network> make_mpi_network(Meter& meter) {
  return std::make_unique<MpiNetwork>(meter);
}

}  // namespace foxgrid::detail
