// Scan, select and partition beside CUB on one GPU.
//
//   bench_cub [log2 of the items = 28]
#include <cub/device/device_partition.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <iterator>

#include "kernels/buffer.hpp"
#include "kernels/cuda/cuda_device.hpp"
#include "kernels/cuda/partition.cuh"
#include "kernels/cuda/scan.cuh"
#include "timing.hpp"

namespace foxgrid::bench {
namespace {

namespace gpu = detail::cuda;
using detail::Buffer;

// Calls in one timing, so that the host's wait is a small part of it.
constexpr int repeats = 10;

// It wraps, as CUB's sum does, so both sides read and write the same bytes.
struct Plus {
  template <class T>
  __host__ __device__ T operator()(T a, T b) const {
    return static_cast<T>(a + b);
  }
};

// Half of the items pass, at random.
struct IsOdd {
  template <class T>
  __host__ __device__ bool operator()(T item) const {
    return (item & 1U) != 0;
  }
};

template <class T>
class Bench {
 public:
  Bench(detail::Device& device, detail::Stream& on, int count)
      : device_(device), on_(on), count_(count), items_(count) {
    for (int i = 0; i < count; ++i) items_[i] = static_cast<T>(detail::scramble(i));
    std::copy_if(items_.begin(), items_.end(), std::back_inserter(passed_), IsOdd{});
    std::remove_copy_if(items_.begin(), items_.end(), std::back_inserter(failed_), IsOdd{});
    input_ = write(items_);
    ours_ = Buffer<T>(device, count);
    theirs_ = Buffer<T>(device, count);
  }

  void scan() {
    gpu::Scan<T, T, Plus> kernel(device_, 0, {});
    std::vector<std::byte> start(kernel.sizes().carry);
    kernel.start(start.data(), 0);
    const Buffer<std::byte> fresh = write(start);
    Buffer<std::byte> carry(device_, fresh.size());
    Buffer<std::byte> scratch(device_, kernel.scratch_bytes(count_));
    compare(
        "scan",
        [&] {
          copy(fresh, carry);
          kernel.scan({in(), data(ours_), count_, data(carry), data(scratch)}, on_);
        },
        [&](void* memory, std::size_t& bytes) {
          return cub::DeviceScan::InclusiveSum(memory, bytes, in(), data(theirs_), count_,
                                               gpu::native(on_));
        });
    for (Buffer<T>* output : {&ours_, &theirs_}) {
      T sum = 0;
      const std::vector<T> sums = read(*output);
      require(std::all_of(sums.begin(), sums.end(),
                          [&, i = 0](T found) mutable { return found == (sum += items_[i++]); }),
              output == &ours_ ? "foxgrid's scan" : "CUB's scan");
    }
  }

  // Select keeps one group, and partition two.
  template <int Kept>
  void partition() {
    gpu::Partition<T, detail::IfRule<Kept, IsOdd>> kernel(device_, {});
    Buffer<detail::PartitionCarry> carry(device_, 1);
    Buffer<std::byte> scratch(device_, kernel.scratch_bytes(count_));
    Buffer<int> selected(device_, 1);
    const auto passed = std::ssize(passed_);
    // Foxgrid writes each group to an output of its own. CUB reverses the second to fit it in.
    const detail::PartitionPiece piece{
        in(),   nullptr,     {data(ours_), Kept == 2 ? data(ours_) + passed : nullptr},
        count_, data(carry), data(scratch)};
    compare(
        Kept == 1 ? "select" : "partition",
        [&] {
          device_.zero(data(carry), sizeof(detail::PartitionCarry), on_);
          kernel.partition(piece, on_);
        },
        [&](void* memory, std::size_t& bytes) {
          if constexpr (Kept == 1) {
            return cub::DeviceSelect::If(memory, bytes, in(), data(theirs_), data(selected), count_,
                                         IsOdd{}, gpu::native(on_));
          } else {
            return cub::DevicePartition::If(memory, bytes, in(), data(theirs_), data(selected),
                                            count_, IsOdd{}, gpu::native(on_));
          }
        });
    require(read(carry)[0].counts[0] == passed, "foxgrid's count");
    require(read(selected)[0] == passed, "CUB's count");
    for (Buffer<T>* output : {&ours_, &theirs_}) {
      std::vector<T> found = read(*output);
      if (output == &theirs_) std::reverse(found.begin() + passed, found.end());
      require(std::equal(passed_.begin(), passed_.end(), found.begin()) &&
                  (Kept == 1 || std::equal(failed_.begin(), failed_.end(), found.begin() + passed)),
              output == &ours_ ? "foxgrid's items" : "CUB's items");
    }
  }

 private:
  using CubCall = std::function<cudaError_t(void* memory, std::size_t& bytes)>;

  template <class U>
  static U* data(Buffer<U>& buffer) {
    return buffer.span().data();
  }
  const T* in() { return data(input_); }
  template <class U>
  std::vector<U> read(Buffer<U>& buffer) {
    std::vector<U> values(buffer.size());
    device_.copy_to_host(data(buffer), values.data(), buffer.span().bytes(), on_);
    on_.synchronize();
    return values;
  }
  // With CUB's headers, nvcc makes no std::span of a vector, as uploaded() needs.
  template <class U>
  Buffer<U> write(const std::vector<U>& values) {
    Buffer<U> buffer(device_, std::ssize(values));
    device_.copy_to_device(values.data(), data(buffer), buffer.span().bytes(), on_);
    on_.synchronize();
    return buffer;
  }
  template <class U>
  void copy(const Buffer<U>& from, Buffer<U>& to) {
    gpu::check(cudaMemcpyAsync(data(to), from.span().data(), from.span().bytes(),
                               cudaMemcpyDeviceToDevice, gpu::native(on_)));
  }

  void compare(const char* name, const std::function<void()>& ours, const CubCall& theirs) {
    std::size_t bytes = 0;
    gpu::check(theirs(nullptr, bytes));
    Buffer<std::byte> memory(device_, static_cast<std::int64_t>(bytes));
    const auto timed = [&](std::function<void()> call) {
      return [this, call] {
        for (int i = 0; i < repeats; ++i) call();
        on_.synchronize();
      };
    };
    // No earlier answer may pass for this one. The copy overwrites ours.
    device_.zero(data(theirs_), theirs_.span().bytes(), on_);
    std::vector<Contender> contenders = {
        {"copy", timed([&] { copy(input_, ours_); })},
        {"foxgrid", timed(ours)},
        {"CUB", timed([&] { gpu::check(theirs(data(memory), bytes)); })}};
    race(contenders);
    const Contender& own = contenders[1];
    const Contender& peer = contenders[2];
    const auto rate = [&](const Contender& one) { return 1e-9 * repeats * count_ / one.median(); };
    say("{:<9} {:>5} {:>8.1f} {:>5.0f}% {:>8.1f} {:>5.0f}% {:>8.1f} {:>7.2f} {:>7.2f}", name,
        sizeof(T), rate(own), own.spread(), rate(peer), peer.spread(), rate(contenders[0]),
        peer.over(own), sizeof(T) <= 2 ? 1.5 : 1.0);
  }

  detail::Device& device_;
  detail::Stream& on_;
  int count_;
  std::vector<T> items_;
  std::vector<T> passed_;
  std::vector<T> failed_;
  Buffer<T> input_;
  Buffer<T> ours_;
  Buffer<T> theirs_;
};

template <class T>
void run_type(detail::Device& device, detail::Stream& on, int count) {
  Bench<T> bench(device, on, count);
  bench.scan();
  bench.template partition<1>();
  bench.template partition<2>();
}

void run(std::int64_t log_count) {
  require(log_count >= 10 && log_count <= 30, "the argument, log2 of the items, is from 10 to 30");
  require(detail::cuda_device_count() > 0, "there is no GPU");
  const auto device = detail::make_cuda_device(0);
  const auto on = device->make_stream();
  const int count = 1 << log_count;
  say("{}, 2^{} items. Speeds are in 10^9 items a second.", device->name(), log_count);
  say("{:<9} {:>5} {:>8} {:>6} {:>8} {:>6} {:>8} {:>7} {:>7}", "", "bytes", "foxgrid", "spread",
      "CUB", "spread", "copy", "ratio", "target");
  run_type<std::uint8_t>(*device, *on, count);
  run_type<std::uint16_t>(*device, *on, count);
  run_type<std::uint32_t>(*device, *on, count);
  run_type<std::uint64_t>(*device, *on, count);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  foxgrid::bench::run(foxgrid::bench::size_argument(argc, argv, 1, 28));
  MPI_Finalize();
}
