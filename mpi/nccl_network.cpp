// NCCL. All its work goes on one stream, which joins the caller's by events, as two communicators
// on unordered streams can deadlock. The communicators are non-blocking, so that they can be
// aborted, and the host never blocks in CUDA while a transfer is on the GPU: it polls.
#include <algorithm>
#include <array>
#include <thread>

#include "kernels/base/fatal_failure.hpp"
#include "kernels/buffer.hpp"
#include "kernels/cpu/host.hpp"
#include "mpi/agreement.hpp"
#include "mpi/gpu_network.hpp"
#include "mpi/nccl_library.hpp"

namespace foxgrid::detail {
namespace {

class NcclNetwork final : public GpuNetwork, public Watch {
 public:
  NcclNetwork(GpuDevice& gpu, const Communicator& world, double timeout_seconds)
      : gpu_(gpu), world_(world), timeout_seconds_(timeout_seconds) {
    int version = 0;
    nccl_.check(nccl_.ncclGetVersion(&version));
    if (version < NCCL_VERSION(2, 18, 0)) throw machine_failure("NCCL is older than 2.18");
    for (auto& mark : marks_) mark = gpu.make_event();
    if (world.size() > 1) gpu.set_watch(this);
  }
  NcclNetwork(const NcclNetwork&) = delete;
  NcclNetwork& operator=(const NcclNetwork&) = delete;

  // Ranks need not get here together, so one that is left waiting lets go alone.
  ~NcclNetwork() override {
    drain();
    destroy_graphs();
    timeout_seconds_ = std::min(timeout_seconds_, 10.0);
    try {
      watched([&] {
        for (; !links_.empty(); links_.pop_back()) {
          nccl_.check(nccl_.ncclCommFinalize(links_.back()));
          await_call(links_.back());
          nccl_.ncclCommDestroy(links_.back());
        }
      });
    } catch (const FatalFailure&) {
      // They have been aborted instead.
    }
    gpu_.set_watch(nullptr);
  }

  [[nodiscard]] std::string name() const override { return "nccl"; }

  std::unique_ptr<Transport> connect(const Communicator& comm) override {
    if (comm.size() == 1) return make_transport(comm, nullptr);
    // A grid's only row or column has the same ranks in the same order as the first communicator.
    if (links_.empty() || comm.size() < world_.size()) {
      await_marks(0);
      const Meter before = world_.meter();
      links_.push_back(open(comm));
      world_.meter() = before;
    }
    return make_transport(comm, comm.size() < world_.size() ? links_.back() : links_.front());
  }

  std::function<void()> capture(Stream& on, const std::function<void()>& enqueue) override {
    const auto graph = std::make_shared<Graph>();
    await_marks(0);  // no event may be queried during the capture
    capturing_ = true;
    try {
      *graph = gpu_.capture(on, enqueue);
    } catch (...) {
      capturing_ = false;
      if (!failure_.empty()) abort_links();
      throw;
    }
    capturing_ = false;
    std::erase_if(graphs_, [](const auto& known) { return known.expired(); });
    graphs_.push_back(graph);
    // The graph's transfers take their turn among the others.
    return [this, &on, graph] {
      const Graph& replay = *graph;  // empty after a failure, which the next line throws
      await_marks(most_marks - 1);
      join(on, *stream_);
      replay();
      join(*stream_, on);
      mark();
    };
  }

  void wait_until(const std::function<bool()>& done) override {
    watched([&] { poll(done, false); });
  }

  void drain() noexcept override {
    try {
      await_marks(0);
    } catch (const FatalFailure&) {
      // The next wait or transfer throws it again.
    }
  }

 private:
  // Owns a CUDA graph, and launches it.
  using Graph = std::function<void()>;

  // The host stays at most this many groups ahead, as a launch blocks once CUDA's queue is full.
  static constexpr std::int64_t most_marks = 32;
  // NCCL's thread queues a call within this, and a query of the GPU would only get in its way.
  static constexpr double usual_call_seconds = 0.01;

  void run(std::span<const Transfer> transfers, Stream& on) override {
    await_marks(most_marks - 1);
    join(*stream_, on);
    watched([&] {
      for (auto next = transfers.begin(); next != transfers.end();) {
        auto* const link = static_cast<ncclComm_t>(next->link);
        auto* const stream = static_cast<cudaStream_t>(gpu_.handle_of(*stream_));
        ncclResult_t result = ncclSuccess;
        nccl_.check(nccl_.ncclGroupStart());
        for (; next != transfers.end() && next->link == link; ++next) {
          const ncclResult_t one = call(*next, link, stream);
          if (one != ncclSuccess && one != ncclInProgress) result = one;
        }
        nccl_.check(nccl_.ncclGroupEnd());
        nccl_.check(result);
        await_call(link);  // only now is the work in the stream
      }
    });
    join(on, *stream_);
    if (!capturing_) mark();
  }

  ncclResult_t call(const Transfer& transfer, ncclComm_t link, cudaStream_t stream) const {
    std::byte* const data = transfer.bytes.data();
    const auto bytes = static_cast<std::size_t>(transfer.bytes.size());
    const std::size_t part = bytes / transfer.comm->size();
    switch (transfer.kind) {
      case Transfer::Kind::send:
        return nccl_.ncclSend(data, bytes, ncclUint8, transfer.peer, link, stream);
      case Transfer::Kind::receive:
        return nccl_.ncclRecv(data, bytes, ncclUint8, transfer.peer, link, stream);
      case Transfer::Kind::broadcast:
        return nccl_.ncclBroadcast(data, data, bytes, ncclUint8, transfer.peer, link, stream);
      case Transfer::Kind::allreduce:
        return nccl_.ncclAllReduce(data, data, bytes / sizeof(std::int64_t), ncclInt64, ncclSum,
                                   link, stream);
      case Transfer::Kind::allgather:
        return nccl_.ncclAllGather(data + transfer.comm->rank() * part, data, part, ncclUint8, link,
                                   stream);
    }
    return ncclInvalidArgument;
  }

  // Collective over the world, whose ranks all learn of a failure and can turn to MPI. The first
  // transfer is part of it, as that is when NCCL connects the GPUs.
  ncclComm_t open(const Communicator& comm) {
    // NCCL's threads start here, and must not be confined to the core on which this one polls.
    const UnpinnedThread unpinned;
    ncclUniqueId id{};
    Buffer<std::int64_t> word;
    agree(world_, [&] {
      word = zeroed<std::int64_t>(gpu_, 1, *stream_);
      if (comm.rank() == 0) nccl_.check(nccl_.ncclGetUniqueId(&id));
    });
    comm.broadcast(id, 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t link = nullptr;
    const auto is_ready = [&] { return nccl_.is_ready(link); };
    try {
      cudaStream_t stream = nullptr;
      in_step(is_ready, [&] {
        stream = static_cast<cudaStream_t>(gpu_.handle_of(*stream_));
        nccl_.check(nccl_.ncclCommInitRankConfig(&link, comm.size(), id, comm.rank(), &config));
      });
      in_step(is_ready, [&] {
        const Transfer first{Transfer::Kind::allreduce, writable_bytes(word.span()), 0, &comm,
                             link};
        nccl_.check(call(first, link, stream));
      });
      in_step([&] { return is_ready() && gpu_.has_happened(*joint_); },
              [&] { stream_->record(*joint_); });
    } catch (...) {
      if (link != nullptr) nccl_.ncclCommAbort(link);
      throw;
    }
    return link;
  }

  // Collective over the world. Calls `start`, and returns once `done` holds on all ranks.
  void in_step(const std::function<bool()>& done, const std::function<void()>& start) const {
    agree(world_, start);
    const Stopwatch watch;
    while (true) {
      bool is_done = false;
      agree(world_, [&] {
        is_done = done();
        if (is_done || watch.seconds() <= timeout_seconds_) return;
        throw machine_failure("NCCL did not connect within {:g} s", timeout_seconds_);
      });
      if (!world_.any(!is_done)) return;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  void join(Stream& later, Stream& earlier) {
    earlier.record(*joint_);
    later.wait(*joint_);
  }

  void mark() { stream_->record(*marks_[marked_++ % most_marks]); }

  // Returns whether any more transfers have finished.
  bool pass_marks() {
    const bool passes = passed_ < marked_ && gpu_.has_happened(*marks_[passed_ % most_marks]);
    if (passes) ++passed_;
    return passes;
  }

  void await_marks(std::int64_t most_left) {
    wait_until([&] { return marked_ - passed_ <= most_left; });
  }

  void await_call(ncclComm_t link) {
    poll([&] { return nccl_.is_ready(link); }, true);
  }

  // The clock runs only while NCCL owes something, and starts again whenever it delivers.
  void poll(const std::function<bool()>& done, bool is_in_call) {
    for (Stopwatch silence; !done();) {
      for (ncclComm_t link : links_) nccl_.is_ready(link);
      if (is_in_call ? silence.seconds() > usual_call_seconds && pass_marks()
                     : pass_marks() || passed_ == marked_)
        silence = {};
      if (silence.seconds() > timeout_seconds_) {
        throw Failure(Blame::machine, timeout_message("NCCL", timeout_seconds_));
      }
      std::this_thread::yield();  // NCCL's own threads may have only this core
    }
  }

  // Any failure here is final.
  void watched(const std::function<void()>& work) {
    if (!failure_.empty()) throw FatalFailure(failure_);
    try {
      work();
    } catch (const std::exception& error) {
      failure_ = error.what();
      // A graph that is still being recorded cannot be destroyed, so capture() aborts once it ends.
      if (!capturing_) abort_links();
      throw FatalFailure(failure_);
    }
  }

  // Aborting ends NCCL's kernels, which would block every cudaFree. It is done in a group, since
  // each abort also waits for the kernels of the other communicators.
  void abort_links() {
    destroy_graphs();
    nccl_.ncclGroupStart();
    for (ncclComm_t link : std::exchange(links_, {})) nccl_.ncclCommAbort(link);
    nccl_.ncclGroupEnd();
  }

  // NCCL aborts or destroys a communicator only once every graph that captured it is gone, and
  // callers may keep theirs. CUDA does not wait here: it frees a running graph when that ends.
  void destroy_graphs() {
    for (const auto& known : std::exchange(graphs_, {})) {
      if (const auto graph = known.lock()) *graph = nullptr;
    }
  }

  const NcclLibrary nccl_;
  GpuDevice& gpu_;
  const Communicator& world_;
  double timeout_seconds_;
  std::unique_ptr<Stream> stream_ = gpu_.make_urgent_stream();
  std::unique_ptr<Event> joint_ = gpu_.make_event();
  std::array<std::unique_ptr<Event>, most_marks> marks_;  // a ring, with one after each group
  std::int64_t marked_ = 0;
  std::int64_t passed_ = 0;
  std::vector<ncclComm_t> links_;
  std::vector<std::weak_ptr<Graph>> graphs_;
  bool capturing_ = false;
  std::string failure_;
};

}  // namespace

std::unique_ptr<Network> make_nccl_network(GpuDevice& gpu, const Communicator& world,
                                           double timeout_seconds) {
  return std::make_unique<NcclNetwork>(gpu, world, timeout_seconds);
}

}  // namespace foxgrid::detail
