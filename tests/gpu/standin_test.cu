// The stand-in can fail: each mutant here is a mistake that it must catch.
#include <algorithm>
#include <numeric>

#include "gpu/device_fixture.cuh"
#include "gpu/standin/standin.hpp"

namespace foxgrid::detail::cuda {
namespace {

using testing::Not;

constexpr unsigned poison = standin::poison * 0x01010101U;
constexpr int seeds = 20;

class Standin : public DeviceFixture {
 protected:
  ~Standin() override { standin::machine() = {}; }

  template <class... Parameters, class... Arguments>
  Words run(void (*kernel)(Parameters...), int blocks, int threads, Arguments... arguments) {
    device->zero(data, words.span().bytes(), *on);
    launch(kernel, blocks, threads, *on, arguments...);
    return read(*on);
  }
};

using StandinDeathTest = Standin;

TEST_F(Standin, DeviceSaysWhyThereIsNoGpu) {
  const auto message_with = [](cudaError_t driver) {
    standin::machine().driver = driver;
    EXPECT_EQ(cuda_device_count(), 0);
    return failure_of([] { make_cuda_device(0); });
  };
  standin::machine().driver_version = 11040;
  EXPECT_THAT(message_with(cudaErrorInsufficientDriver), HasSubstr("driver is for CUDA 11.4"));
  standin::machine().driver_version = 0;
  EXPECT_THAT(message_with(cudaErrorInsufficientDriver), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(message_with(cudaErrorStubLibrary), HasSubstr("stub"));
  EXPECT_THAT(message_with(cudaErrorNoDevice), HasSubstr("no GPU"));
}

TEST_F(Standin, CatchesADroppedEventWait) { EXPECT_THAT(hand_over(false), Each(0U)); }

TEST_F(Standin, RunsNoMoreThanAWaitNeeds) {
  queue_add(1, *on);
  on->record(*event);
  other->wait(*event);
  queue_add(10, *on);
  on->record(*event);
  EXPECT_THAT(read(*other), Each(1U));
}

TEST_F(Standin, CatchesAHostBufferUsedBeforeTheCopyRan) {
  Words host(count, 1);
  device->copy_to_device(host.data(), data, words.span().bytes(), *on);
  std::fill(host.begin(), host.end(), 2);
  EXPECT_THAT(read(*on), Each(2U));
}

TEST_F(Standin, RefusesACopyPastTheEndOrTheWrongWay) {
  Words host(count);
  const std::int64_t bytes = words.span().bytes();
  EXPECT_THAT(failure_of([&] { device->copy_to_host(data + 1, host.data(), bytes, *on); }),
              HasSubstr("CUDA error 1:"));
  EXPECT_THAT(failure_of([&] { device->copy_to_device(data, host.data(), bytes, *on); }),
              HasSubstr("CUDA error 1:"));
}

struct Slots {
  unsigned words[256];
};

__global__ void read_unwritten(unsigned* out) {
  FOXGRID_SHARED(Slots, slots);
  out[blockIdx.x] = slots.words[0];
  slots.words[0] = 0;
}

TEST_F(Standin, PoisonsNewMemory) {
  Buffer<unsigned> fresh(*device, count);
  EXPECT_THAT(downloaded(*device, fresh.span(), *on), Each(poison));
  EXPECT_THAT(run(read_unwritten, count, 1, data), Each(poison));
}

enum class Barrier { none, warp, block };

// Each thread passes a 1 to the thread whose index differs in the bits `flipped`.
__global__ void swap_ones(unsigned* out, unsigned flipped, Barrier barrier) {
  FOXGRID_SHARED(Slots, slots);
  slots.words[threadIdx.x] = 1;
  if (barrier == Barrier::warp) __syncwarp();
  if (barrier == Barrier::block) __syncthreads();
  out[threadIdx.x] = slots.words[threadIdx.x ^ flipped];
}

TEST_F(Standin, CatchesADroppedBarrier) {
  for (int seed = 0; seed < seeds; ++seed) {
    standin::reseed(seed);
    EXPECT_THAT(run(swap_ones, 1, count, data, 32, Barrier::block), Each(1U));
    EXPECT_THAT(run(swap_ones, 1, count, data, 32, Barrier::warp), Not(Each(1U)));
    EXPECT_THAT(run(swap_ones, 1, count, data, 1, Barrier::warp), Each(1U));
    EXPECT_THAT(run(swap_ones, 1, count, data, 1, Barrier::none), Not(Each(1U)));
  }
}

// Link i of a chain waits for link i - 1, and stores i + 1. The last word counts the links taken.
__global__ void chain(unsigned* links, bool trusts_block_order) {
  const unsigned link = trusts_block_order ? blockIdx.x : atomicAdd(&links[gridDim.x], 1U);
  unsigned before = 0;
  while (link > 0 && (before = load_acquire(&links[link - 1])) == 0) spin_pause();
  store_release(&links[link], before + 1);
}

TEST_F(Standin, LetsBlocksWaitForThoseThatHaveStarted) {
  Words expected(count, count - 1);
  std::iota(expected.begin(), expected.end() - 1, 1);
  for (int seed = 0; seed < seeds; ++seed) {
    standin::reseed(seed);
    EXPECT_EQ(run(chain, count - 1, 1, data, false), expected);
  }
}

TEST_F(StandinDeathTest, CatchesALivelock) {
  standin::reseed(1);
  EXPECT_DEATH(run(chain, count - 1, 1, data, true), "a livelock");
}

// A block writes how many others were running when it began, and its index, in order of starting.
__global__ void log_start(unsigned* log) {
  const unsigned started = atomicAdd(&log[0], 1U);
  log[2 + started] = (started - load_acquire(&log[1])) << 16 | blockIdx.x;
  for (int i = 0; i < 20; ++i) spin_pause();
  atomicAdd(&log[1], 1U);
}

TEST_F(Standin, RunsManyBlocksAtOnceInTheSeedsOrder) {
  const auto log_with = [&](int seed) {
    standin::reseed(seed);
    return run(log_start, count - 2, 1, data);
  };
  EXPECT_EQ(log_with(1), log_with(1));
  EXPECT_NE(log_with(1), log_with(2));
  int most_neighbours = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    for (const unsigned entry : log_with(seed)) {
      most_neighbours = std::max(most_neighbours, static_cast<int>(entry) >> 16);
    }
  }
  EXPECT_GT(most_neighbours, 32);
}

__global__ void split_at_barriers() {
  if (threadIdx.x < 32) __syncthreads();
  if (threadIdx.x >= 32) __syncthreads();
}

__global__ void skip_the_shuffle() {
  if (threadIdx.x != 3) __shfl_sync(~0U, 1, 0);
  __syncthreads();
}

__global__ void vote_with(unsigned first_mask, unsigned other_mask) {
  __ballot_sync(threadIdx.x == 0 ? first_mask : other_mask, 1);
  __syncthreads();
}

TEST_F(StandinDeathTest, CatchesDivergence) {
  EXPECT_DEATH(run(split_at_barriers, 1, 64), "a divergent barrier");
  EXPECT_DEATH(run(skip_the_shuffle, 1, 32), "a deadlock.*lanes 0xfffffff7");
  EXPECT_DEATH(run(vote_with, 1, 32, 3U, ~0U), "a deadlock.*lanes 0xffffffff");
  EXPECT_DEATH(run(vote_with, 1, 32, 2U, ~0U), "not in its mask");
}

__global__ void load_vector(const unsigned* from, unsigned* to) {
  *to = load_word<CacheHint::normal, 16>(from).parts[3];
}

TEST_F(StandinDeathTest, CatchesABadVectorLoad) {
  const Words host{1, 2, 3, 4, 5, 6, 7};
  Buffer<unsigned> seven = uploaded(*device, host, *on);
  const unsigned* first = seven.span().data();
  EXPECT_EQ(run(load_vector, 1, 1, first, data)[0], 4U);
  EXPECT_DEATH(run(load_vector, 1, 1, first + 1, data), "a misaligned access of 16 bytes");
  EXPECT_DEATH(run(load_vector, 1, 1, first + 4, data), "out of bounds, at byte 16 .* of 28");
  EXPECT_DEATH(run(load_vector, 1, 1, first - 4, data), "out of bounds, at byte -16 ");
  EXPECT_DEATH(run(load_vector, 1, 1, host.data(), data), "not device memory");
}

__global__ void write_shared(int index) {
  FOXGRID_SHARED(Slots, slots);
  unsigned* volatile words = slots.words;
  words[index] = 1;
}

TEST_F(StandinDeathTest, CatchesAPlainAccessOutOfBounds) {
  const auto write_past_seven = [&] {
    Buffer<unsigned> seven(*device, 7);
    launch(add, 1, 8, *on, seven.span().data(), 1);
  };
  EXPECT_DEATH(run(add, 1, count + 1, data, 1), "out of bounds, at byte 1024");
  // AddressSanitizer sees these first.
  EXPECT_DEATH(write_past_seven(), "a write out of bounds|use-after-poison");
  EXPECT_DEATH(run(write_shared, 1, 1, 256), "bounds of shared memory|use-after-poison");
}

TEST_F(StandinDeathTest, CatchesTheHostReadingDeviceMemory) {
  EXPECT_DEATH(std::exit(static_cast<int>(*data)), "the host touched device memory");
}

}  // namespace
}  // namespace foxgrid::detail::cuda
