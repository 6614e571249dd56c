// What a context chooses on each kind of machine, and what it does when the machine fails.
#include <cuda_runtime_api.h>
#include <sched.h>

#include "api/session.hpp"
#include "gpu/standin/library.hpp"
#include "support/helpers.hpp"

namespace foxgrid::test {
namespace {

using standin::machine;

class GpuRuntime : public testing::Test {
 protected:
  ~GpuRuntime() override { machine() = {}; }

  static Resources chosen(const ContextOptions& options = {}) {
    return Context(MPI_COMM_WORLD, options).resources();
  }
  static std::string refusal_of(const ContextOptions& options) {
    return message_of([&] { chosen(options); });
  }
  // What the fatal handler is told while `call` runs.
  static std::string fatal_message(const std::function<void(const Context&)>& call) {
    const auto escape = [](const std::string& message) { throw std::domain_error(message); };
    const Context context(MPI_COMM_WORLD, {.on_fatal_error = escape});
    return message_of<std::domain_error>([&] { call(context); });
  }

  detail::Meter meter;
  detail::Communicator comm{MPI_COMM_WORLD, meter};
  int rank = comm.rank();
  int ranks = comm.size();
  bool is_last = rank == ranks - 1;
};

TEST_F(GpuRuntime, EachRankTakesItsOwnGpuAndNccl) {
  const Resources has = chosen();
  EXPECT_EQ(has.device, "cuda");
  EXPECT_EQ(has.gpu, rank);
  EXPECT_EQ(has.transport, ranks > 1 ? "nccl" : "mpi");
  EXPECT_EQ(has.note, "");
  EXPECT_EQ(chosen({.transport = "nccl"}).transport, "nccl");
  EXPECT_EQ(chosen({.gpu = 15 - rank}).gpu, 15 - rank);
  EXPECT_THAT(refusal_of({.gpu = 16}), HasSubstr("there is no GPU 16"));
}

// This also runs with OMP_PROC_BIND. The stand-in refuses to start NCCL from a pinned thread.
TEST_F(GpuRuntime, TheCallerIsPinnedAgainOnceNcclHasStarted) {
  cpu_set_t before;
  cpu_set_t after;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  EXPECT_EQ(chosen({.transport = "nccl"}).transport, "nccl");
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST_F(GpuRuntime, ALoneRankTakesTheBestGpuThatWorks) {
  machine().fastest_gpu = 7;
  EXPECT_EQ(Context(MPI_COMM_SELF).resources().gpu, 7);
  EXPECT_FALSE(standin::has_context(8));
  machine().gpu_without_code = 7;
  EXPECT_EQ(Context(MPI_COMM_SELF).resources().gpu, 0);
}

TEST_F(GpuRuntime, OneRankWithoutAGpuSendsAllToTheCpu) {
  if (is_last) machine().gpus = 0;
  const Resources has = chosen();
  EXPECT_EQ(has.device, "cpu");
  EXPECT_THAT(has.note, HasSubstr("using the CPU, as the driver shows this process no GPU"));
  EXPECT_EQ(has.wastes_hardware, ranks > 1);
  EXPECT_THAT(refusal_of({.device = "cuda"}),
              HasSubstr("cuda device is not available: the driver"));
  EXPECT_THAT(refusal_of({.transport = "nccl"}), HasSubstr("the device is the CPU"));
}

TEST_F(GpuRuntime, AGpuWithoutCodeIsNotUsed) {
  machine().gpus = ranks;
  machine().gpu_without_code = ranks - 1;
  const Resources has = chosen();
  EXPECT_EQ(has.device, "cpu");
  EXPECT_THAT(has.note, HasSubstr("(sm_70) cannot run this build's kernels"));
  EXPECT_TRUE(has.wastes_hardware);
}

TEST_F(GpuRuntime, RanksThatAskForDifferentThingsAgree) {
  EXPECT_EQ(chosen({.device = is_last ? "cpu" : "auto"}).device, "cpu");
  EXPECT_EQ(chosen({.transport = is_last ? "mpi" : "auto"}).transport, "mpi");
  if (ranks == 1) return;
  EXPECT_EQ(refusal_of({.device = is_last ? "cpu" : "cuda"}),
            "the device must be the same on all ranks");
}

TEST_F(GpuRuntime, WithoutNcclMpiIsUsedAndSaysWhy) {
  if (ranks == 1) GTEST_SKIP() << "one rank needs no transport";
  const auto expect_fallback = [&](const std::string& cause) {
    const Context context(MPI_COMM_WORLD);
    EXPECT_EQ(context.resources().transport, "mpi");
    EXPECT_THAT(context.resources().note,
                HasSubstr("using MPI through pinned memory, as " + cause));
    EXPECT_TRUE(context.resources().wastes_hardware);
    EXPECT_TRUE(bench_network(context, 1 << 20, 1).correct);
    EXPECT_THAT(refusal_of({.transport = "nccl"}), HasSubstr("not available: " + cause));
    machine() = {};
  };
  machine().gpus = ranks - 1;
  expect_fallback("ranks share a GPU");
  machine().has_nccl = !is_last;
  expect_fallback("NCCL is older");
  machine().nccl_cannot_connect = is_last;
  expect_fallback("NCCL failed");
}

TEST_F(GpuRuntime, GpuAwareMpiIsUsedIfAllRanksHaveIt) {
  if (ranks == 1) GTEST_SKIP() << "one rank needs no transport";
  machine().gpu_aware_mpi = !is_last;
  EXPECT_EQ(chosen({.transport = "mpi"}).note, "using MPI through pinned memory");
  machine().gpu_aware_mpi = true;
  EXPECT_EQ(chosen({.transport = "mpi"}).note, "using GPU-aware MPI");
  setenv("FOXGRID_GPU_AWARE_MPI", "0", 1);
  EXPECT_EQ(chosen({.transport = "mpi"}).note, "using MPI through pinned memory");
  unsetenv("FOXGRID_GPU_AWARE_MPI");
}

TEST_F(GpuRuntime, TheCallersGpuStaysCurrent) {
  ASSERT_EQ(cudaSetDevice(9), cudaSuccess);
  {
    const Context context(MPI_COMM_WORLD);
    EXPECT_EQ(standin::current_gpu(), 9);
    EXPECT_TRUE(bench_array(context, {"scan", 100, "i32", 1}).correct);
    EXPECT_EQ(standin::current_gpu(), 9);
  }
  EXPECT_EQ(standin::current_gpu(), 9);
}

TEST_F(GpuRuntime, RunningOutOfMemorySaysHowMuchIsNeededAndFree) {
  machine().memory_bytes = std::int64_t{2} << 30;
  const auto refusal_with = [&](int gpus, double bytes) {
    machine().gpus = gpus;
    const detail::Runtime runtime(MPI_COMM_WORLD, {});
    return message_of<detail::AgreedFailure>([&] { runtime.require_device_memory(bytes, "it"); });
  };
  EXPECT_THAT(refusal_with(ranks, is_last ? 0x3p30 : 0),
              HasSubstr("it needs 3 GiB on a GPU that has 2 GiB free"));
  EXPECT_EQ(refusal_with(ranks, 0x3p29), "nothing was thrown");
  EXPECT_THAT(refusal_with(1, 0x3p30 / ranks), HasSubstr("it needs 3 GiB"));
}

TEST_F(GpuRuntime, ReplaysAreCountedAsTraffic) {
  for (const char* transport : {"nccl", "mpi"}) {
    detail::Runtime runtime(MPI_COMM_WORLD, {.transport = transport});
    detail::Stream& on = runtime.compute();
    std::vector<detail::ExactSum> one(1, detail::ExactSum{});
    one[0].add(1.0);
    auto sum = uploaded(runtime.device(), one, on);
    const auto step = [&] { runtime.transport().allreduce(sum.span(), on); };
    const detail::Meter before = runtime.comm().meter();
    step();
    const auto batch = runtime.capture(on, step);
    standin::counters() = {};
    batch();
    batch();
    EXPECT_EQ(runtime.replays(), ranks == 1 || runtime.network().name() == "nccl");
    EXPECT_EQ(standin::counters().graph_launches, runtime.replays() ? 2 : 0);
    EXPECT_EQ(standin::counters().host_waits == 0, runtime.replays());
    EXPECT_EQ(downloaded(runtime.device(), sum.span(), on)[0].value(), ranks * ranks * ranks);
    const detail::Meter& after = runtime.comm().meter();
    EXPECT_EQ(after.messages - before.messages, ranks > 1 ? 3 : 0);
    EXPECT_EQ(after.bytes_sent - before.bytes_sent, ranks > 1 ? 3 * sum.span().bytes() : 0);
  }
}

TEST_F(GpuRuntime, AStickyErrorIsFatalEvenOnOneRank) {
  const auto lose_the_gpu = [](const Context& context) {
    machine().sticky_error = cudaErrorIllegalAddress;
    bench_array(context, {"scan", 100, "i32", 1});
  };
  EXPECT_THAT(fatal_message(lose_the_gpu), HasSubstr(fmt::format("rank {}: CUDA error 700", rank)));
}

TEST_F(GpuRuntime, ADeadPeerIsFatal) {
  if (ranks == 1) GTEST_SKIP() << "one rank has no peer";
  const auto lose_a_peer = [](const Context& context) {
    machine().nccl_fails = true;
    bench_network(context, 100, 1);
  };
  EXPECT_THAT(fatal_message(lose_a_peer), HasSubstr("NCCL failed: remote process exited"));
}

}  // namespace
}  // namespace foxgrid::test
