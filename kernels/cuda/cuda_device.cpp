#include "kernels/cuda/cuda_device.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/base/failure.hpp"
#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/cuda_stream.hpp"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "kernels/direct/front_kernels.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/primitives/scan_kernel.hpp"
#include "kernels/setup/setup_kernels.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "kernels/vector/method_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

GpuFacts facts_of(int gpu) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, gpu));
  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), gpu));
  return {gpu, properties.name, bus_id.data(),
          static_cast<std::int64_t>(properties.totalGlobalMem)};
}

class CudaDevice final : public GpuDevice {
 public:
  explicit CudaDevice(int gpu)
      : gpu_(gpu), tuning_{attribute(cudaDevAttrMultiProcessorCount, gpu)}, facts_(facts_of(gpu)) {
    check(cudaSetDevice(gpu));
  }

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string simd() const override {
    return fmt::format("sm_{}{}", attribute(cudaDevAttrComputeCapabilityMajor, gpu_),
                       attribute(cudaDevAttrComputeCapabilityMinor, gpu_));
  }
  [[nodiscard]] std::string blas() const override { return "cuBLAS"; }
  [[nodiscard]] const GpuFacts& facts() const override { return facts_; }
  [[nodiscard]] Tuning& tuning() { return tuning_; }

  [[nodiscard]] std::int64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaSetDevice(gpu_));
    check(cudaMemGetInfo(&free, &total));
    return static_cast<std::int64_t>(free);
  }

  void* allocate(std::int64_t bytes) override {
    void* memory = nullptr;
    drain();
    check(cudaSetDevice(gpu_));
    const cudaError_t status = cudaMalloc(&memory, std::max<std::int64_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
      forget(status);
      constexpr double gibibyte = 1 << 30;
      throw machine_failure(
          "out of memory: {:.3g} GiB more are needed on a GPU that has {:.3g} GiB free; use more "
          "GPUs",
          static_cast<double>(bytes) / gibibyte, static_cast<double>(free_bytes()) / gibibyte);
    }
    check(status);
    return memory;
  }

  // Destructors call this from outside the API, where nothing else restores the caller's GPU.
  void release(void* memory) noexcept override {
    void* const callers = current_cuda_context();
    drain();
    forget(cudaSetDevice(gpu_));
    forget(cudaFree(memory));
    set_cuda_context(callers);
  }

  std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) override {
    void* memory = nullptr;
    check(cudaSetDevice(gpu_));
    const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocDefault);
    if (status == cudaErrorMemoryAllocation) {
      forget(status);
      throw machine_failure("out of memory: a rank could not pin {} bytes for a transfer", bytes);
    }
    check(status);
    return {static_cast<std::byte*>(memory), Destroyer<cudaFreeHost>{}};
  }

  void zero(void* memory, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, native(on)));
  }

  void copy_to_device(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    copy_pageable(from, to, bytes, cudaMemcpyHostToDevice, on);
  }

  void copy_to_host(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    copy_pageable(from, to, bytes, cudaMemcpyDeviceToHost, on);
  }

  void copy_pinned(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(on)));
  }

  void copy_within(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, native(on)));
  }

  void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    cuda::load_and_store(from, to, bytes, on);
  }

  std::unique_ptr<Stream> make_stream() override {
    return std::make_unique<CudaStream>(gpu_, 0, watch_, tuning_);
  }
  std::unique_ptr<Stream> make_urgent_stream() override {
    int greatest = 0;
    check(cudaSetDevice(gpu_));
    check(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
    return std::make_unique<CudaStream>(gpu_, greatest, watch_, tuning_);
  }
  std::unique_ptr<Event> make_event() override {
    return std::make_unique<CudaEvent>(gpu_, cudaEventDisableTiming);
  }

  void* handle_of(Stream& on) override { return native(on); }
  void wait_for(void* handle) override {
    check(cudaSetDevice(gpu_));
    check(cudaStreamSynchronize(static_cast<cudaStream_t>(handle)));
  }
  bool has_happened(Event& event) override { return static_cast<CudaEvent&>(event).has_happened(); }
  void set_watch(Watch* watch) override { watch_ = watch; }
  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

  double seconds_of(Stream& on, const std::function<void()>& enqueue) override {
    const CudaEvent start(gpu_, cudaEventDefault);
    const CudaEvent end(gpu_, cudaEventDefault);
    check(cudaEventRecord(start.get(), native(on)));
    enqueue();
    check(cudaEventRecord(end.get(), native(on)));
    on.synchronize();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
    return milliseconds / 1000.0;
  }

  std::function<void()> capture(Stream& on, std::function<void()> enqueue) override {
    cudaStream_t stream = native(on);
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    try {
      enqueue();
    } catch (...) {
      // The stream is of no use until its capture has ended.
      forget(cudaStreamEndCapture(stream, &graph));
      if (graph != nullptr) forget(cudaGraphDestroy(graph));
      throw;
    }
    check(cudaStreamEndCapture(stream, &graph));
    const Owned<cudaGraph_t, cudaGraphDestroy> recorded(graph);
    cudaGraphExec_t executable = nullptr;
    // Transfers keep their stream's priority, or they would queue behind what they overlap.
    check(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUseNodePriority));
    const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> replay(
        executable, Destroyer<cudaGraphExecDestroy>{});
    return [replay, &on] { check(cudaGraphLaunch(replay.get(), native(on))); };
  }

  std::unique_ptr<ScanKernel> builtin_scan(ItemType type, BuiltinOp op) override {
    return cuda::builtin_scan(*this, type, op);
  }

  std::unique_ptr<PartitionKernel> builtin_partition(ItemType type,
                                                     const BuiltinRule& rule) override {
    return cuda::builtin_partition(*this, type, rule);
  }

  SetupKernels& setup_kernels() override { return *setup_; }

 private:
  const Kernels<float>& float_kernels() override { return loaded(f32_); }
  const Kernels<double>& double_kernels() override { return loaded(f64_); }

  template <class T>
  const Kernels<T>& loaded(std::optional<Kernels<T>>& kernels) {
    if (!kernels) {
      check(cudaSetDevice(gpu_));
      kernels = make_solver_kernels<T>(*this);
    }
    return *kernels;
  }

  // Allocating and freeing may wait for the whole GPU, with no time limit.
  void drain() noexcept {
    if (watch_ != nullptr) watch_->drain();
  }

  // Such a copy may wait for its stream in the same way.
  void copy_pageable(const void* from, void* to, std::int64_t bytes, cudaMemcpyKind kind,
                     Stream& on) {
    if (bytes == 0) return;
    if (watch_ != nullptr) on.synchronize();
    check(cudaMemcpyAsync(to, from, bytes, kind, native(on)));
  }

  int gpu_;
  Tuning tuning_;
  GpuFacts facts_;
  Watch* watch_ = nullptr;
  std::optional<Kernels<float>> f32_;
  std::optional<Kernels<double>> f64_;
  std::unique_ptr<SetupKernels> setup_ = make_setup_kernels(*this);
};

}  // namespace

int attribute(cudaDeviceAttr which, int gpu) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, gpu));
  return value;
}

std::unique_ptr<GpuDevice> open_device(int gpu) { return std::make_unique<CudaDevice>(gpu); }

Tuning& tuning(Device& device) { return static_cast<CudaDevice&>(device).tuning(); }

int multiprocessors(Device& device) { return tuning(device).multiprocessors; }

}  // namespace foxgrid::detail::cuda
