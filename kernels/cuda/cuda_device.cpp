#include "kernels/cuda/cuda_device.hpp"

#include <algorithm>
#include <type_traits>

#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/stream.hpp"
#include "kernels/failure.hpp"
#include "kernels/partition_kernel.hpp"
#include "kernels/scan_kernel.hpp"

namespace foxgrid::detail {
namespace cuda {
namespace {

// The runtime remembers an error, and the caller's own CUDA code would take it for its own.
void forget(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { forget(Destroy(handle)); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

int attribute(cudaDeviceAttr which, int gpu) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, gpu));
  return value;
}

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(int gpu) {
    cudaEvent_t event = nullptr;
    check(cudaSetDevice(gpu));
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    event_.reset(event);
  }

  static cudaEvent_t of(Event& event) { return static_cast<CudaEvent&>(event).event_.get(); }

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int gpu) : gpu_(gpu) {
    cudaStream_t stream = nullptr;
    check(cudaSetDevice(gpu));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  // The current GPU is a setting of the thread, which other code may have changed.
  [[nodiscard]] cudaStream_t select() const {
    check(cudaSetDevice(gpu_));
    return stream_.get();
  }

  void record(Event& event) override { check(cudaEventRecord(CudaEvent::of(event), select())); }
  void wait(Event& event) override { check(cudaStreamWaitEvent(select(), CudaEvent::of(event))); }
  // Only the host can advance this work, and it could not while it was blocked on the stream.
  void wait(HostWork& work, std::uint64_t ticket) override { work.finish(ticket); }
  void synchronize() override { check(cudaStreamSynchronize(select())); }

 private:
  int gpu_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int gpu)
      : gpu_(gpu), multiprocessors_(attribute(cudaDevAttrMultiProcessorCount, gpu)) {
    check(cudaSetDevice(gpu));
  }

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string simd() const override {
    return fmt::format("sm_{}{}", attribute(cudaDevAttrComputeCapabilityMajor, gpu_),
                       attribute(cudaDevAttrComputeCapabilityMinor, gpu_));
  }
  [[nodiscard]] std::string blas() const override { return "none"; }
  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }

  void* allocate(std::int64_t bytes) override {
    void* memory = nullptr;
    check(cudaSetDevice(gpu_));
    const cudaError_t status = cudaMalloc(&memory, std::max<std::int64_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
      forget(status);
      throw machine_failure("out of memory: GPU {} could not give {} more bytes; use more GPUs",
                            gpu_, bytes);
    }
    check(status);
    return memory;
  }

  void release(void* memory) noexcept override { forget(cudaFree(memory)); }

  void zero(void* memory, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, native(on)));
  }

  void copy_to_device(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, native(on)));
  }

  void copy_to_host(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, native(on)));
  }

  void copy_within(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, native(on)));
  }

  void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on) override {
    cuda::load_and_store(from, to, bytes, on);
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<CudaStream>(gpu_); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(gpu_); }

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
    check(cudaGraphInstantiate(&executable, graph));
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

 private:
  static Failure no_solver_kernels() {
    return machine_failure("solve and gemm run on the CPU only; use --device cpu");
  }
  const Kernels<float>& float_kernels() override { throw no_solver_kernels(); }
  const Kernels<double>& double_kernels() override { throw no_solver_kernels(); }

  int gpu_;
  int multiprocessors_;
};

std::string why_no_gpu(cudaError_t status) {
  switch (status) {
    case cudaSuccess:
    case cudaErrorNoDevice:
      return "the driver shows this process no GPU";
    case cudaErrorInsufficientDriver:
      return fmt::format("there is no NVIDIA driver, or it is too old for CUDA {}",
                         CUDART_VERSION / 1000);
    case cudaErrorStubLibrary:
      return "the libcuda that was loaded is the Toolkit's stub, not a driver";
    default:
      return cudaGetErrorString(status);
  }
}

}  // namespace

cudaStream_t native(Stream& on) { return static_cast<CudaStream&>(on).select(); }

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  forget(status);
  throw machine_failure("CUDA error {}: {}", static_cast<int>(status), cudaGetErrorString(status));
}

int multiprocessors(Device& device) { return static_cast<CudaDevice&>(device).multiprocessors(); }

}  // namespace cuda

std::unique_ptr<Device> make_cuda_device(int node_rank) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cuda::forget(status);
  if (status != cudaSuccess || count == 0) {
    throw machine_failure("the cuda device is not available: {}; use cpu",
                          cuda::why_no_gpu(status));
  }
  return std::make_unique<cuda::CudaDevice>(node_rank % count);
}

int cuda_device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cuda::forget(status);
  return status == cudaSuccess ? count : 0;
}

}  // namespace foxgrid::detail
