// The networks for a GPU's memory. All data is made by work that is still in its stream when the
// transfer is queued, and is read by work queued right after, so a missing wait shows.
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "kernels/base/fatal_failure.hpp"
#include "kernels/buffer.hpp"
#include "mpi/gpu_network.hpp"
#include "mpi/process_grid.hpp"
#include "support/helpers.hpp"

#ifdef FOXGRID_STANDIN
#include "gpu/standin/library.hpp"

namespace foxgrid::detail::mutated {
decltype(detail::make_nccl_network) make_nccl_network;
decltype(detail::make_staged_network) make_staged_network;
}  // namespace foxgrid::detail::mutated
#endif

namespace foxgrid::detail {
namespace {

using Numbers = std::vector<std::int64_t>;

class GpuTransport : public testing::TestWithParam<std::string> {
 protected:
  static constexpr std::int64_t count = 9;

  void SetUp() override {
    const bool is_gpu_aware = GetParam() == "gpu_aware";
#ifdef FOXGRID_STANDIN
    if (is_gpu_aware) access.emplace();
#else
    if (is_gpu_aware && !mpi_is_gpu_aware()) GTEST_SKIP() << "this MPI is not GPU-aware";
    if (is_nccl() && cuda_device_count() < ranks) GTEST_SKIP() << "the ranks share a GPU";
#endif
    // A fault that hangs should not take long to show.
    connect(std::getenv("FOXGRID_MUTANT") != nullptr ? 3 : 60);
  }

  void connect(double timeout_seconds) {
    auto* make_nccl = make_nccl_network;
    auto* make_staged = make_staged_network;
#ifdef FOXGRID_STANDIN
    if (std::getenv("FOXGRID_MUTANT") != nullptr) {
      make_nccl = mutated::make_nccl_network;
      make_staged = mutated::make_staged_network;
    }
#endif
    net.reset();
    network.reset();
    network = is_nccl()
                  ? make_nccl(*gpu, comm, timeout_seconds)
                  : make_staged(*gpu, *transfer, meter, GetParam() == "gpu_aware", timeout_seconds);
    net = network->connect(comm);
  }

  static bool is_nccl() { return GetParam() == "nccl"; }
  Buffer<std::int64_t> filled(std::int64_t value) {
    return uploaded(*gpu, Numbers(count, value), *on);
  }
  template <class T>
  void copy(const Buffer<T>& from, Buffer<T>& to) {
    gpu->copy_within(from.span().data(), to.span().data(), from.span().bytes(), *on);
  }
  // Of the values as the next kernel would see them.
  Numbers read(const Buffer<std::int64_t>& values) {
    copy(values, seen);
    return downloaded(*gpu, seen.span(), *on);
  }

  void shift(Transport& ring, Stream& stream) {
    const int place = ring.comm().rank();
    const int size = ring.comm().size();
    if (size == 1) return;
    const std::array sends{Send{(place + size - 1) % size, readable_bytes(out.span())},
                           Send{(place + 1) % size, {}}};
    const std::array receives{Receive{(place + 1) % size, writable_bytes(in.span())}};
    ring.exchange(sends, receives, stream);
  }

  // As a halo does. `interior` is the work that the transfer may overlap.
  void overlapped_shift(const std::function<void()>& interior = [] {}) {
    on->record(*event);
    transfer->wait(*event);
    shift(*net, *transfer);
    transfer->record(*event);
    interior();
    on->wait(*event);
  }

#ifdef FOXGRID_STANDIN
  std::optional<standin::DeviceAccess> access;
#endif
  Meter meter;
  Communicator comm{MPI_COMM_WORLD, meter, 20};  // every message takes several chunks
  int rank = comm.rank();
  int ranks = comm.size();
  int next = (rank + 1) % ranks;
  std::unique_ptr<GpuDevice> gpu = make_cuda_device(rank);
  std::unique_ptr<Stream> on = gpu->make_stream();
  std::unique_ptr<Stream> transfer = gpu->make_urgent_stream();
  std::unique_ptr<Event> event = gpu->make_event();
  std::unique_ptr<Network> network;
  std::unique_ptr<Transport> net;
  Buffer<std::int64_t> own = filled(rank);
  Buffer<std::int64_t> out = filled(-1);
  Buffer<std::int64_t> in = filled(0);
  Buffer<std::int64_t> seen = filled(-3);
};

TEST_P(GpuTransport, ABroadcastFollowsAndPrecedesKernels) {
  for (int root = 0; root < ranks; ++root) {
    copy(own, out);
    net->broadcast(writable_bytes(out.span()), root, *on);
    EXPECT_EQ(read(out), Numbers(count, root));
  }
}

TEST_P(GpuTransport, AShiftOnItsOwnStreamArrivesByItsEvent) {
  copy(own, out);
  // More steps than the host may run ahead.
  const int steps = 41;
  for (int step = 0; step < steps; ++step) {
    overlapped_shift();
    copy(in, out);
  }
  EXPECT_EQ(read(out), Numbers(count, (rank + steps) % ranks));
}

TEST_P(GpuTransport, AllreduceIsExact) {
  std::vector<ExactSum> sums(2, ExactSum{});
  sums[1].add(0.25);
  if (rank == 0) sums[1].add(1e200);
  if (rank == ranks - 1) sums[1].add(-1e200);
  const auto given = uploaded(*gpu, sums, *on);
  Buffer<ExactSum> totals(*gpu, 2);
  copy(given, totals);
  net->allreduce(totals.span(), *on);
  sums = downloaded(*gpu, totals.span(), *on);
  EXPECT_EQ(sums[0].value(), 0);
  EXPECT_EQ(sums[1].value(), 0.25 * ranks);
}

TEST_P(GpuTransport, AllgatherWorksInPlace) {
  Numbers expected(std::size_t{2} * ranks);
  std::iota(expected.begin(), expected.end(), 10);
  Numbers given(expected.size(), -1);
  for (const int i : {2 * rank, 2 * rank + 1}) given[i] = expected[i];
  auto all = uploaded(*gpu, given, *on);
  net->allgather(writable_bytes(all.span()), *on);
  EXPECT_EQ(downloaded(*gpu, all.span(), *on), expected);
}

TEST_P(GpuTransport, RowsAndColumnsWorkInOneGroup) {
  for (const Grid shape : test::all_grids(ranks)) {
    const ProcessGrid grid(comm, *network, shape.rows);
    auto panel = filled(-1);
    copy(own, panel);
    copy(own, out);
    copy(own, in);
    network->together(*on, [&] {
      grid.along_row().broadcast(writable_bytes(panel.span()), grid.cols() - 1, *on);
      shift(grid.along_column(), *on);
    });
    EXPECT_EQ(read(panel), Numbers(count, (grid.row() + 1) * grid.cols() - 1));
    EXPECT_EQ(read(in), Numbers(count, grid.down() * grid.cols() + grid.col()));
  }
}

TEST_P(GpuTransport, AGraphTakesItsTurnAmongOtherTransfers) {
  const auto step = [&] {
    overlapped_shift();
    copy(in, out);
  };
  copy(own, out);
  step();
  const std::function<void()> replay = network->capture(*on, step);
  ASSERT_EQ(replay != nullptr, is_nccl());
  if (!replay) return;
  auto aside = filled(rank);
  net->broadcast(writable_bytes(aside.span()), 0, *transfer);
  replay();
  replay();
  net->broadcast(writable_bytes(aside.span()), 0, *transfer);
  step();
  replay();
  EXPECT_EQ(read(out), Numbers(count, (rank + 5) % ranks));
  EXPECT_EQ(read(aside), Numbers(count, 0));
}

#ifdef FOXGRID_STANDIN

TEST_P(GpuTransport, TheInteriorIsQueuedBeforeTheHostWaits) {
  overlapped_shift();
  standin::counters() = {};
  overlapped_shift([] { EXPECT_EQ(standin::counters().host_waits, 0); });
  const bool is_staged = GetParam() == "pinned" && ranks > 1;
  EXPECT_EQ(standin::counters().bytes_to_host, is_staged ? 8 * count : 0);
  EXPECT_EQ(standin::counters().allocations, 0);
  EXPECT_EQ(standin::counters().nccl_launches, is_nccl() && ranks > 1 ? 1 : 0);
  on->synchronize();
}

TEST_P(GpuTransport, MpiBroadcastsOnlyHostMemory) {
  standin::counters() = {};
  net->broadcast(writable_bytes(out.span()), 0, *on);
  const bool is_staged = !is_nccl() && ranks > 1;
  EXPECT_EQ(standin::counters().copies, is_staged ? 1 : 0);
  EXPECT_EQ(standin::counters().bytes_to_host, is_staged && rank == 0 ? 8 * count : 0);
  on->synchronize();
}

TEST_P(GpuTransport, ALateRankIsWaitedFor) {
  if (rank == 0) usleep(30'000);
  copy(own, out);
  overlapped_shift();
  EXPECT_EQ(read(in), Numbers(count, next));
}

TEST_P(GpuTransport, MpiGivesUpOnASilentRank) {
  if (GetParam() != "pinned" || ranks == 1) GTEST_SKIP() << "MPI has one wait, and needs a peer";
  connect(0.1);
  const std::array receives{Receive{1, writable_bytes(in.span())}};
  if (rank == 0) {
    EXPECT_THAT(test::message_of<FatalFailure>([&] { net->exchange({}, receives, *on); }),
                test::HasSubstr("MPI has finished no transfer for 0.1 s"));
  }
  // The receive must end before its memory goes.
  comm.barrier();
  if (rank == 1) {
    const Numbers late(count);
    std::vector<MPI_Request> sends;
    comm.start(Outgoing{0, std::as_bytes(std::span(late))}, Tag::transport, sends);
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
  }
  comm.barrier();
}

class BrokenNetwork : public GpuTransport {
 protected:
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "one rank has no transfers";
    connect(1);
  }
  void TearDown() override {
    // As on a real GPU, these would wait for a kernel that was not aborted.
    own = {};
    net.reset();
    network.reset();
    standin::machine() = {};
  }
  static std::string fatal(const std::function<void()>& call) {
    return test::message_of<FatalFailure>(call);
  }
  std::function<void()> captured_shift() {
    shift(*net, *on);
    return network->capture(*on, [&] { shift(*net, *on); });
  }
};

TEST_P(BrokenNetwork, AnAsynchronousErrorEndsEveryLaterWait) {
  standin::machine().nccl_fails = true;
  shift(*net, *on);
  EXPECT_EQ(fatal([&] { read(in); }), "NCCL failed: remote process exited");
  EXPECT_EQ(fatal([&] { shift(*net, *on); }), "NCCL failed: remote process exited");
}

TEST_P(BrokenNetwork, AnErrorThatADestructorMeetsIsKept) {
  standin::machine().nccl_fails = true;
  shift(*net, *on);
  seen = {};
  EXPECT_EQ(fatal([&] { on->synchronize(); }), "NCCL failed: remote process exited");
}

TEST_P(BrokenNetwork, AStallStopsAHostThatKeepsQueueing) {
  standin::machine().nccl_stalls = true;
  const auto run_ahead = [&] {
    for (int i = 0; i < 100; ++i) shift(*net, *on);
  };
  EXPECT_THAT(fatal(run_ahead), test::HasSubstr("NCCL has finished no transfer for 1 s"));
}

TEST_P(BrokenNetwork, AnAbortDoesNotWaitForTheGraphsThatCallersKeep) {
  const auto idle = captured_shift();
  const auto running = captured_shift();
  standin::machine().nccl_fails = true;
  running();
  EXPECT_EQ(fatal([&] { on->synchronize(); }), "NCCL failed: remote process exited");
  EXPECT_EQ(fatal(idle), "NCCL failed: remote process exited");
  EXPECT_EQ(fatal(running), "NCCL failed: remote process exited");
}

TEST_P(BrokenNetwork, AStallStopsAHostThatKeepsReplaying) {
  const auto replay = captured_shift();
  standin::machine().nccl_stalls = true;
  const auto run_ahead = [&] {
    for (int i = 0; i < 100; ++i) replay();
  };
  EXPECT_THAT(fatal(run_ahead), test::HasSubstr("NCCL has finished no transfer for 1 s"));
}

TEST_P(BrokenNetwork, AnAbortDoesNotWaitForTheGraphThatIsBeingCaptured) {
  const auto earlier = captured_shift();
  const auto fails_halfway = [&] {
    shift(*net, *on);
    net->broadcast(writable_bytes(out.span()), ranks, *on);  // there is no such root
  };
  EXPECT_THAT(fatal([&] { network->capture(*on, fails_halfway); }), test::HasSubstr("NCCL failed"));
  EXPECT_THAT(fatal(earlier), test::HasSubstr("NCCL failed"));
}

TEST_P(BrokenNetwork, AGraphMayOutliveItsNetwork) {
  const auto replay = captured_shift();
  copy(own, out);
  replay();
  net.reset();
  network.reset();
  EXPECT_EQ(read(in), Numbers(count, next));
}

TEST_P(BrokenNetwork, TheClockDoesNotRunWithoutATransfer) {
  const Stopwatch watch;
  auto& watcher = dynamic_cast<Watch&>(*network);
  shift(*net, *on);
  EXPECT_NO_THROW(watcher.wait_until([&] { return watch.seconds() > 1.2; }));
}

INSTANTIATE_TEST_SUITE_P(Nccl, BrokenNetwork, testing::Values("nccl"));

#endif

INSTANTIATE_TEST_SUITE_P(Networks, GpuTransport, testing::Values("nccl", "pinned", "gpu_aware"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace foxgrid::detail
