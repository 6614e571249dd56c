// What holds on the stand-in and on a real GPU alike, so a real one also checks the stand-in.
#include <numeric>

#include "gpu/device_fixture.cuh"
#include "mpi/meter.hpp"

namespace foxgrid::detail::cuda {
namespace {

using CudaDevice = DeviceFixture;

std::string error_text(cudaError_t error) {
  return fmt::format("CUDA error {}:", static_cast<int>(error));
}

TEST_F(CudaDevice, DescribesItself) {
  EXPECT_EQ(device->name(), "cuda");
  EXPECT_THAT(device->simd(), testing::MatchesRegex("sm_[0-9]+"));
  EXPECT_GT(multiprocessors(*device), 0);
}

TEST_F(CudaDevice, CopiesAndZeroesOnlyTheBytesNamed) {
  Words expected(count);
  std::iota(expected.begin(), expected.end(), 1);
  upload(*device, expected, words.span(), *on);
  device->zero(data + 3, 5 * std::int64_t{sizeof(unsigned)}, *on);
  std::fill_n(expected.begin() + 3, 5, 0);
  EXPECT_EQ(read(*on), expected);
}

TEST_F(CudaDevice, TakesEmptyWork) {
  Buffer<unsigned> empty = zeroed<unsigned>(*device, 0, *on);
  EXPECT_NE(empty.span().data(), nullptr);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(empty.span().data()) % 64, 0U);
  device->copy_to_device(nullptr, nullptr, 0, *on);
  device->copy_to_host(nullptr, nullptr, 0, *on);
  launch(add, 0, 32, *on, data, 1);
  on->wait(*event);
  EXPECT_THAT(read(*on), Each(0U));
}

TEST_F(CudaDevice, GoesOnAfterRunningOutOfMemory) {
  EXPECT_THAT(failure_of([&] { device->allocate(std::int64_t{1} << 50); }),
              HasSubstr("out of memory"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  queue_add(1, *on);
  EXPECT_THAT(read(*on), Each(1U));
}

TEST_F(CudaDevice, ReportsABadLaunch) {
  EXPECT_THAT(failure_of([&] { launch(add, 1, 1025, *on, data, 1); }), HasSubstr("CUDA error"));
}

TEST_F(CudaDevice, OrdersStreamsByEvents) { EXPECT_THAT(hand_over(true), Each(1U)); }

TEST_F(CudaDevice, FinishesHostWorkBeforeLaterWork) {
  struct Arrival : HostWork {
    void progress() override {}
    void finish(std::uint64_t ticket) override { std::fill(host.begin(), host.end(), ticket); }
    Words host = Words(count);
  } arrival;
  on->wait(arrival, 7);
  upload(*device, arrival.host, words.span(), *on);
  EXPECT_THAT(read(*on), Each(7U));
}

TEST_F(CudaDevice, ReplaysACaptureThatForksAndJoins) {
  unsigned amount = 1;
  const auto replay = device->capture(*on, [&] {
    queue_add(amount, *on);
    on->record(*event);
    other->wait(*event);
    queue_add(10, *other);
    other->record(*event);
    on->wait(*event);
  });
  EXPECT_THAT(read(*on), Each(0U));
  amount = 1000;
  for (int i = 0; i < 3; ++i) replay();
  EXPECT_THAT(read(*on), Each(33U));
}

TEST_F(CudaDevice, RefusesABadCaptureAndGoesOn) {
  const auto refusal = [&](const std::function<void()>& mistake) {
    return failure_of([&] {
      device->capture(*on, [&] {
        queue_add(100, *on);
        mistake();
      });
    });
  };
  const auto wait_for_outside = [&] {
    other->record(*event);
    on->wait(*event);
  };
  const auto fork_without_join = [&] {
    on->record(*event);
    other->wait(*event);
    queue_add(100, *other);
  };
  const std::string unsupported = error_text(cudaErrorStreamCaptureUnsupported);
  EXPECT_THAT(refusal([&] { device->allocate(8); }), HasSubstr(unsupported));
  EXPECT_THAT(refusal([&] { on->synchronize(); }), HasSubstr(unsupported));
  EXPECT_THAT(refusal([&] { device->capture(*on, [] {}); }),
              HasSubstr(error_text(cudaErrorIllegalState)));
  EXPECT_THAT(refusal(wait_for_outside), HasSubstr(error_text(cudaErrorStreamCaptureIsolation)));
  EXPECT_THAT(refusal(fork_without_join), HasSubstr(error_text(cudaErrorStreamCaptureUnjoined)));
  EXPECT_EQ(refusal([] { throw machine_failure("its own"); }), "its own");
  queue_add(1, *on);
  EXPECT_THAT(read(*on), Each(1U));
}

TEST_F(CudaDevice, DealsOutGpusByNodeRankAndKeepsItsOwn) {
  const int gpus = cuda_device_count();
  for (int rank = 0; rank < 2 * gpus; ++rank) {
    const auto neighbour = make_cuda_device(rank);
    int current = -1;
    check(cudaGetDevice(&current));
    EXPECT_EQ(current, rank % gpus);
    queue_add(1, *on);
  }
  EXPECT_THAT(read(*on), Each(2U * gpus));
}

TEST_F(CudaDevice, TimesWorkAndWaitsForIt) {
  Words host(count);
  const Stopwatch watch;
  const double seconds = device->seconds_of(*on, [&] {
    queue_add(1, *on);
    device->copy_to_host(data, host.data(), words.span().bytes(), *on);
  });
  EXPECT_GT(seconds, 0);
  EXPECT_LT(seconds, watch.seconds());
  EXPECT_THAT(host, Each(1U));
}

// One warp. Each intrinsic writes a row of 32 words.
__global__ void use_intrinsics(unsigned* rows) {
  const unsigned lane = threadIdx.x;
  unsigned* out = rows + lane;
  out[0] = __shfl_sync(~0U, lane, 37);
  out[32] = __shfl_up_sync(~0U, lane, 3);
  out[64] = __shfl_down_sync(~0U, lane, 3);
  out[96] = __shfl_xor_sync(~0U, lane, 5);
  out[128] = __ballot_sync(lane < 8 ? 0xffU : ~0xffU, lane % 2);
  out[160] = __any_sync(~0U, lane == 9) + 2 * __all_sync(~0U, lane != 9) + 4 * __all_sync(~0U, 1);
  out[192] = __funnelshift_r(0x76543210, 0xfedcba98, 32 + 4 * (lane % 8));
  if (lane >= 20) return;
  out[224] = __byte_perm(0x33221100, 0x77665544, 0x7140) ^ __ballot_sync(~0U, 1);
}

TEST_F(CudaDevice, IntrinsicsDoWhatTheManualSays) {
  launch(use_intrinsics, 1, 32, *on, data);
  Words expected(count);
  for (unsigned lane = 0; lane < 32; ++lane) {
    expected[lane] = 5;
    expected[32 + lane] = lane < 3 ? lane : lane - 3;
    expected[64 + lane] = lane > 28 ? lane : lane + 3;
    expected[96 + lane] = lane ^ 5;
    expected[128 + lane] = lane < 8 ? 0xaa : 0xaaaaaa00;
    expected[160 + lane] = 5;
    expected[192 + lane] = static_cast<unsigned>(0xfedcba9876543210 >> 4 * (lane % 8));
    expected[224 + lane] = lane < 20 ? 0x77114400 ^ 0xfffff : 0;
  }
  EXPECT_EQ(read(*on), expected);
}

}  // namespace
}  // namespace foxgrid::detail::cuda
