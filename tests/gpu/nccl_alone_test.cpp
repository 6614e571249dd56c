// NCCL with a communicator of one rank, which is all that one GPU allows. The transport never opens
// such a one, so these tests make its calls themselves, in the way that it does.
#include <numeric>
#include <thread>

#include "kernels/buffer.hpp"
#include "kernels/cuda/cuda_device.hpp"
#include "mpi/nccl_library.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

class NcclAlone : public testing::Test {
 protected:
  static constexpr std::int64_t count = 100'003;

  void SetUp() override {
    ncclUniqueId id{};
    nccl.check(nccl.ncclGetUniqueId(&id));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    nccl.check(nccl.ncclCommInitRankConfig(&link, 1, id, 0, &config));
    await_call();
  }

  void TearDown() override {
    if (link == nullptr) return;
    on->synchronize();
    nccl.check(nccl.ncclCommFinalize(link));
    await_call();
    nccl.check(nccl.ncclCommDestroy(link));
  }

  void await_call() const {
    while (!nccl.is_ready(link)) std::this_thread::yield();
  }

  // Returns once the calls are in the stream.
  void in_group(const std::function<void(cudaStream_t)>& calls) const {
    auto* const stream = static_cast<cudaStream_t>(gpu->handle_of(*on));
    nccl.check(nccl.ncclGroupStart());
    calls(stream);
    nccl.check(nccl.ncclGroupEnd());
    await_call();
  }

  void send_to_self() {
    in_group([&](cudaStream_t stream) {
      nccl.check(nccl.ncclRecv(in.span().data(), in.span().bytes(), ncclUint8, 0, link, stream));
      nccl.check(nccl.ncclSend(out.span().data(), out.span().bytes(), ncclUint8, 0, link, stream));
    });
  }

  void allreduce() {
    in_group([&](cudaStream_t stream) {
      nccl.check(nccl.ncclAllReduce(in.span().data(), sum.span().data(), count, ncclInt64, ncclSum,
                                    link, stream));
    });
  }

  // A send and a sum, as in an iteration. NCCL connects on first use, so they run once before.
  std::function<void()> captured() {
    const auto iteration = [this] {
      send_to_self();
      allreduce();
    };
    fill_out(0);
    iteration();
    on->synchronize();
    return gpu->capture(*on, iteration);
  }

  std::vector<std::int64_t> fill_out(std::int64_t first) {
    std::vector<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    upload(*gpu, numbers, out.span(), *on);
    return numbers;
  }

  NcclLibrary nccl;
  std::unique_ptr<GpuDevice> gpu = make_cuda_device(0);
  std::unique_ptr<Stream> on = gpu->make_urgent_stream();
  Buffer<std::int64_t> out{*gpu, count};
  Buffer<std::int64_t> in{*gpu, count};
  Buffer<std::int64_t> sum{*gpu, count};
  ncclComm_t link = nullptr;
};

TEST_F(NcclAlone, ASendToItselfArrives) {
  const std::vector<std::int64_t> sent = fill_out(7);
  send_to_self();
  EXPECT_TRUE(downloaded(*gpu, in.span(), *on) == sent);
}

TEST_F(NcclAlone, EachReplayOfAGraphMovesTheLatestData) {
  const std::function<void()> replay = captured();
  for (const std::int64_t first : {-5, 1'000'000}) {
    const std::vector<std::int64_t> sent = fill_out(first);
    replay();
    EXPECT_TRUE(downloaded(*gpu, sum.span(), *on) == sent);
  }
}

// An abort waits for every graph that has the communicator in it, so the graph must go first.
TEST_F(NcclAlone, AnAbortWithASendQueuedReturnsAndLeavesTheGpuUsable) {
  std::function<void()> replay = captured();
  replay();
  on->synchronize();
  replay = nullptr;
  send_to_self();
  nccl.check(nccl.ncclGroupStart());
  nccl.check(nccl.ncclCommAbort(std::exchange(link, nullptr)));
  nccl.check(nccl.ncclGroupEnd());
  const std::vector<std::int64_t> numbers = fill_out(3);
  EXPECT_TRUE(downloaded(*gpu, out.span(), *on) == numbers);
}

}  // namespace
}  // namespace foxgrid::detail
