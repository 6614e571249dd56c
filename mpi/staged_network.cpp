// MPI for a GPU's memory. A group of transfers has two halves. The first only queues the copies to
// pinned memory. The second blocks the host, which runs MPI and copies the arrivals back; the
// stream puts it off until the kernels that it should overlap have been queued.
#include <dlfcn.h>

#include <cstdlib>

#include "kernels/base/fatal_failure.hpp"
#include "mpi/gpu_network.hpp"

namespace foxgrid::detail {
namespace {

bool is_root_of(const Transfer& transfer) {
  return transfer.kind == Transfer::Kind::broadcast && transfer.peer == transfer.comm->rank();
}

bool leaves_gpu(const Transfer& transfer) {
  if (transfer.kind == Transfer::Kind::broadcast) return is_root_of(transfer);
  return transfer.kind != Transfer::Kind::receive;
}

bool reaches_gpu(const Transfer& transfer) {
  return transfer.kind != Transfer::Kind::send && !is_root_of(transfer);
}

// One group is under way at a time, and its number is its ticket.
class StagedNetwork final : public GpuNetwork, public HostWork {
 public:
  StagedNetwork(GpuDevice& gpu, Stream& overlapping, Meter& meter, bool is_gpu_aware,
                double timeout_seconds)
      : gpu_(gpu),
        overlapping_(overlapping),
        meter_(meter),
        is_gpu_aware_(is_gpu_aware),
        timeout_seconds_(timeout_seconds) {}

  [[nodiscard]] std::string name() const override { return "mpi"; }
  std::unique_ptr<Transport> connect(const Communicator& comm) override {
    return make_transport(comm, nullptr);
  }

  void progress() override {}

  void finish(std::uint64_t ticket) override {
    if (ticket <= finished_) return;
    finished_ = ticket;
    copies_->synchronize();
    requests_.clear();
    // Receives start last, for the reason that RequestQueue::submit gives.
    for (const bool receives : {false, true}) {
      for (const auto& [transfer, place] : group_) {
        if ((transfer.kind == Transfer::Kind::receive) == receives) start(transfer, place);
      }
    }
    meter_.wait_for([&] { await_requests(); });
    for (const auto& [transfer, place] : group_) {
      if (is_staged(transfer) && reaches_gpu(transfer)) {
        gpu_.copy_pinned(place, transfer.bytes.data(), transfer.bytes.size(), *copies_);
      }
    }
    copies_->synchronize();
  }

 private:
  struct Staged {
    Transfer transfer;
    std::byte* place;  // what MPI is given
  };

  void run(std::span<const Transfer> transfers, Stream& on) override {
    finish(started_);
    place(transfers);
    on.record(*ready_);
    copies_->wait(*ready_);
    for (const auto& [transfer, place] : group_) {
      if (is_staged(transfer) && leaves_gpu(transfer)) {
        gpu_.copy_pinned(transfer.bytes.data(), place, transfer.bytes.size(), *copies_);
      }
    }
    // On the stream of the kernels there is nothing to overlap, and a rank that has no kernel to
    // queue must not keep its peers waiting.
    if (&on != &overlapping_) return finish(++started_);
    on.wait(*this, ++started_);
  }

  // GPU-aware Open MPI takes device memory in sends and receives, but not in all its non-blocking
  // collectives.
  [[nodiscard]] bool is_staged(const Transfer& transfer) const {
    const bool is_pairwise =
        transfer.kind == Transfer::Kind::send || transfer.kind == Transfer::Kind::receive;
    return !is_gpu_aware_ || !is_pairwise;
  }

  void place(std::span<const Transfer> transfers) {
    const auto room_for = [&](const Transfer& transfer) {
      return is_staged(transfer) ? round_up(transfer.bytes.size(), 64) : 0;
    };
    std::int64_t needed = 0;
    for (const Transfer& transfer : transfers) needed += room_for(transfer);
    if (needed > pinned_bytes_) {
      pinned_.reset();
      pinned_bytes_ = 0;
      pinned_ = gpu_.allocate_pinned(needed);
      pinned_bytes_ = needed;
    }
    group_.clear();
    std::byte* next = pinned_.get();
    for (const Transfer& transfer : transfers) {
      group_.push_back({transfer, is_staged(transfer) ? next : transfer.bytes.data()});
      next += room_for(transfer);
    }
  }

  void start(const Transfer& transfer, std::byte* place) {
    const Communicator& comm = *transfer.comm;
    const std::int64_t bytes = transfer.bytes.size();
    const std::span<std::byte> all(place, bytes);
    constexpr std::int64_t word = sizeof(std::int64_t);
    switch (transfer.kind) {
      case Transfer::Kind::send:
        return comm.start(Outgoing{transfer.peer, all}, Tag::transport, requests_);
      case Transfer::Kind::receive:
        return comm.start(Incoming{transfer.peer, all}, Tag::transport, requests_);
      case Transfer::Kind::broadcast:
        return comm.in_chunks(bytes, 1, [&](std::int64_t first, int count) {
          check_mpi(MPI_Ibcast(place + first, count, MPI_BYTE, transfer.peer, comm.get(),
                               &requests_.emplace_back()));
        });
      case Transfer::Kind::allreduce:
        return comm.in_chunks(bytes / word, word, [&](std::int64_t first, int count) {
          check_mpi(MPI_Iallreduce(MPI_IN_PLACE, place + first * word, count, MPI_INT64_T, MPI_SUM,
                                   comm.get(), &requests_.emplace_back()));
        });
      case Transfer::Kind::allgather:
        return check_mpi(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, place,
                                        narrow<int>(bytes / comm.size(), "bytes in an allgather"),
                                        MPI_BYTE, comm.get(), &requests_.emplace_back()));
    }
  }

  void await_requests() {
    const Stopwatch watch;
    for (int done = 0; done == 0;) {
      check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done,
                            MPI_STATUSES_IGNORE));
      if (done == 0 && watch.seconds() > timeout_seconds_) {
        throw FatalFailure(timeout_message("MPI", timeout_seconds_));
      }
    }
  }

  GpuDevice& gpu_;
  Stream& overlapping_;
  Meter& meter_;
  bool is_gpu_aware_;
  double timeout_seconds_;
  std::shared_ptr<std::byte> pinned_;
  std::int64_t pinned_bytes_ = 0;
  std::unique_ptr<Stream> copies_ = gpu_.make_stream();
  std::unique_ptr<Event> ready_ = gpu_.make_event();
  std::vector<Staged> group_;
  std::vector<MPI_Request> requests_;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_staged_network(GpuDevice& gpu, Stream& overlapping, Meter& meter,
                                             bool is_gpu_aware, double timeout_seconds) {
  return std::make_unique<StagedNetwork>(gpu, overlapping, meter, is_gpu_aware, timeout_seconds);
}

// Open MPI and MPICH have this extension. Open MPI 4 only reports how it was built, so the user
// has the last word.
bool mpi_is_gpu_aware() {
  const char* wish = std::getenv("FOXGRID_GPU_AWARE_MPI");
  if (wish != nullptr && std::string_view(wish) == "0") return false;
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 1;
}

}  // namespace foxgrid::detail
