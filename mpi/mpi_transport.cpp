#include <algorithm>
#include <memory>

#include "kernels/base/failure.hpp"
#include "mpi/nodes.hpp"
#include "mpi/request_queue.hpp"
#include "mpi/sum_window.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {
namespace {

// One queue of transfers serves all communicators. Overlapped sums have their own, so that a wait
// for a later halo is not a wait for them.
class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(Meter& meter) : transfers_(meter), sums_(meter) {}

  [[nodiscard]] std::string name() const override { return "mpi"; }
  std::unique_ptr<Transport> connect(const Communicator& comm) override;

  [[nodiscard]] bool is_in_group() const { return grouped_; }

  // These call add(requests) once the stream's earlier work is done.
  template <class Add>
  void queue(Stream& on, const Add& add) {
    if (grouped_) return add(transfers_);
    on.synchronize();
    add(transfers_);
    transfers_.submit(on);
  }
  template <class Add>
  void queue_sum(Stream& on, const Add& add) {
    on.synchronize();
    add(sums_);
    sums_.submit(on);
  }

 private:
  void begin_group(Stream& on) override {
    on.synchronize();
    grouped_ = true;
  }
  void end_group(Stream& on) override {
    grouped_ = false;
    transfers_.submit(on);
  }

  RequestQueue transfers_;
  RequestQueue sums_;
  bool grouped_ = false;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(const Communicator& comm, MpiNetwork& network) : Transport(comm), network_(network) {
    if (ranks_per_node(comm) < comm.size()) relay_ = std::make_unique<Communicator>(comm.split(0));
  }

 private:
  // Below this, a rank's share of a broadcast costs more in latency than it saves.
  static constexpr std::int64_t least_share_bytes = std::int64_t{32} << 10;
  static constexpr std::int64_t segment_bytes = std::int64_t{512} << 10;

  // A relay advances only with its queue, not in every MPI call. So it is kept to groups, whose
  // ranks all wait for them before they block in anything else.
  void start_broadcast(DeviceSpan<std::byte> bytes, int root, Stream& on) override {
    const bool relay_pays = relay_ && bytes.size() >= least_share_bytes * (comm().size() - 1);
    network_.queue(on, [&](RequestQueue& requests) {
      if (relay_pays && network_.is_in_group())
        return scatter_and_relay(std::span(bytes.data(), bytes.size()), root, requests);
      comm().in_chunks(bytes.size(), 1, [&](std::int64_t first, int count) {
        check_mpi(MPI_Ibcast(bytes.data() + first, count, MPI_BYTE, root, comm().get(),
                             requests.add_collective()));
      });
    });
  }

  // A pipelined broadcast. The root deals segments to the other ranks in turn, and each passes its
  // own on to the rest as they arrive. So no link carries more than the message, where the root of
  // a tree sends it several times. Each hop may wait for a poll, and there are only two.
  void scatter_and_relay(std::span<std::byte> bytes, int root, RequestQueue& requests) const {
    const int rank = comm().rank();
    const int others = comm().size() - 1;
    comm().in_chunks(std::ssize(bytes), 1, [&](std::int64_t first, int count) {
      const std::int64_t rounds = others == 1 ? 1 : ceil_div(count, others * segment_bytes);
      const std::int64_t segments = std::min<std::int64_t>(rounds * others, count);
      for (std::int64_t number = 0; number < segments; ++number) {
        const Range part = even_share(count, number, segments);
        const std::span<std::byte> segment = bytes.subspan(first + part.first, part.size());
        const auto relayer = static_cast<int>((root + 1 + number % others) % comm().size());
        if (rank == root) {
          requests.send(comm(), {relayer, segment});
        } else if (rank == relayer) {
          requests.receive(comm(), {root, segment}, relay_.get());
        } else {
          requests.receive(*relay_, {relayer, segment});
        }
      }
    });
  }

  void start_exchange(std::span<const Send> sends, std::span<const Receive> receives,
                      Stream& on) override {
    const auto host = [](auto bytes) { return std::span(bytes.data(), bytes.size()); };
    network_.queue(on, [&](RequestQueue& requests) {
      for (const Send& send : sends) requests.send(comm(), {send.peer, host(send.bytes)});
      for (const Receive& receive : receives)
        requests.receive(comm(), {receive.peer, host(receive.bytes)});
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
    network_.queue_sum(on, [&](RequestQueue& requests) {
      comm().in_chunks(words.size(), sizeof(std::int64_t), [&](std::int64_t first, int count) {
        check_mpi(MPI_Iallreduce(MPI_IN_PLACE, words.data() + first, count, MPI_INT64_T, MPI_SUM,
                                 comm().get(), requests.add_collective()));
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
  // Among several nodes, a duplicate of the communicator. Relayed segments leave whenever they have
  // arrived, so they would overtake or fall behind other messages.
  std::unique_ptr<Communicator> relay_;
};

std::unique_ptr<Transport> MpiNetwork::connect(const Communicator& comm) {
  return std::make_unique<MpiTransport>(comm, *this);
}

}  // namespace

std::unique_ptr<Network> make_mpi_network(Meter& meter) {
  return std::make_unique<MpiNetwork>(meter);
}

}  // namespace foxgrid::detail
