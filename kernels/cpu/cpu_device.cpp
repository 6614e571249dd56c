#include "kernels/cpu/cpu_device.hpp"

#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "kernels/base/failure.hpp"
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/primitives/scan_kernel.hpp"
#include "kernels/setup/setup_kernels.hpp"

namespace foxgrid::detail {
namespace cpu {
namespace {

// Kernels run inline, so all that a stream or an event can be waiting for is a transfer.
struct CpuEvent final : Event {
  PendingWork pending;
};

class CpuStream final : public Stream {
 public:
  explicit CpuStream(Team& team) : team_(team) {}

  void record(Event& event) override { static_cast<CpuEvent&>(event).pending = pending_; }
  void wait(Event& event) override { static_cast<CpuEvent&>(event).pending.finish(); }
  void wait(HostWork& work, std::uint64_t ticket) override {
    if (pending_.work != &work) pending_.finish();
    pending_ = {&work, ticket};
    team_.watch(work);
  }
  void synchronize() override { pending_.finish(); }

 private:
  Team& team_;
  PendingWork pending_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(int threads, std::string simd, bool give_way)
      : team_(threads, give_way),
        simd_(std::move(simd)),
        f32_(make_kernels(simd_kernels(simd_).f32)),
        f64_(make_kernels(simd_kernels(simd_).f64)),
        workers_(team_, move_kernels(simd_), simd_.starts_with("avx")) {}

  [[nodiscard]] const Team& team() const { return team_; }
  [[nodiscard]] const Workers& workers() const { return workers_; }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string simd() const override { return simd_; }
  [[nodiscard]] std::string blas() const override { return blas_name(); }

  // Large buffers ask for huge pages, which spare a streaming kernel its TLB misses.
  void* allocate(std::int64_t bytes) override {
    constexpr std::int64_t huge_page = std::int64_t{2} << 20;
    const std::int64_t alignment = bytes >= huge_page ? huge_page : 64;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, std::max<std::int64_t>(bytes, 1)) != 0) {
      throw machine_failure("out of memory: a rank could not get {} more bytes; use more nodes",
                            bytes);
    }
    if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }

  void release(void* memory) noexcept override { std::free(memory); }

  // Shared out as the kernels' work is, so that the thread that will use a page touches it first.
  void zero(void* memory, std::int64_t bytes, Stream& on) override {
    in_parallel(bytes, on, [&](Range own) {
      std::memset(static_cast<char*>(memory) + own.first, 0, own.size());
    });
  }

  void copy_to_device(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    in_parallel(bytes, on, [&](Range own) {
      std::memcpy(static_cast<char*>(to) + own.first, static_cast<const char*>(from) + own.first,
                  own.size());
    });
  }

  void copy_to_host(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    copy_to_device(from, to, bytes, on);
  }

  void copy_within(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    copy_to_device(from, to, bytes, on);
  }

  void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    in_parallel(bytes, on, [&](Range own) {
      workers_.copy_for(bytes)(static_cast<char*>(to) + own.first,
                               static_cast<const char*>(from) + own.first, own.size());
      std::atomic_thread_fence(std::memory_order_seq_cst);  // orders the streamed stores
    });
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<CpuStream>(team_); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CpuEvent>(); }

  double seconds_of(Stream& on, const std::function<void()>& enqueue) override {
    on.synchronize();
    const auto start = std::chrono::steady_clock::now();
    enqueue();
    on.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::function<void()> capture(Stream& /*on*/, std::function<void()> enqueue) override {
    return enqueue;
  }

  std::unique_ptr<ScanKernel> builtin_scan(ItemType type, BuiltinOp op) override {
    return cpu::builtin_scan(*this, type, op);
  }
  std::unique_ptr<PartitionKernel> builtin_partition(ItemType type,
                                                     const BuiltinRule& rule) override {
    return cpu::builtin_partition(*this, type, rule);
  }

  SetupKernels& setup_kernels() override { return *setup_; }

 private:
  const Kernels<float>& float_kernels() override { return f32_; }
  const Kernels<double>& double_kernels() override { return f64_; }

  template <class T>
  Kernels<T> make_kernels(const LeafKernels<T>& leaf) {
    return {make_vector_kernels(team_, leaf),        make_method_kernels(team_, leaf),
            make_sparse_kernels(*this, team_, leaf), make_dense_kernels(*this, team_, leaf),
            make_front_kernels(*this, team_, leaf),  make_library_kernels<T>(*this, team_)};
  }

  template <class Body>
  void in_parallel(std::int64_t bytes, Stream& on, const Body& body) {
    on.synchronize();
    if (bytes > 0) team_.share(bytes, bytes, body);
  }

  Team team_;
  std::string simd_;
  Kernels<float> f32_;
  Kernels<double> f64_;
  Workers workers_;
  std::unique_ptr<SetupKernels> setup_ = make_setup_kernels(*this);
};

}  // namespace

const Team& team_of(Device& device) { return dynamic_cast<CpuDevice&>(device).team(); }
const Workers& workers_of(Device& device) { return dynamic_cast<CpuDevice&>(device).workers(); }
}  // namespace cpu

std::unique_ptr<Device> make_cpu_device(int threads, const std::string& simd, bool give_way) {
  return std::make_unique<cpu::CpuDevice>(threads, simd == "auto" ? available_simd().at(0) : simd,
                                          give_way);
}

}  // namespace foxgrid::detail
