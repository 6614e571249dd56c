// Finds a GPU that can run the kernels, or the reason why there is none.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "kernels/base/fatal_failure.hpp"
#include "kernels/buffer.hpp"
#include "kernels/cuda/cuda_stream.hpp"
#include "kernels/cuda/shared_library.hpp"

namespace foxgrid::detail {
namespace {

// 0 without a driver.
int driver_version() {
  int version = 0;
  cuda::forget(cudaDriverGetVersion(&version));
  return version;
}

std::string why_no_gpu(cudaError_t status) {
  switch (status) {
    case cudaSuccess:
    case cudaErrorNoDevice:
      return "the driver shows this process no GPU";
    case cudaErrorInsufficientDriver: {
      const int version = driver_version();
      if (version == 0) return "there is no NVIDIA driver";
      return fmt::format("the NVIDIA driver is for CUDA {}.{}, and this build needs {}",
                         version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
    }
    case cudaErrorStubLibrary:
      return "the libcuda that was loaded is the Toolkit's stub, not a driver";
    default:
      return cudaGetErrorString(status);
  }
}

struct Census {
  int gpus = 0;
  cudaError_t status = cudaGetDeviceCount(&gpus);

  Census() { cuda::forget(status); }

  [[nodiscard]] int at_least_one() const {
    if (status != cudaSuccess || gpus == 0) throw Failure(Blame::machine, why_no_gpu(status));
    return gpus;
  }
};

// Only a launch shows whether the program has code for a GPU, and whether it may use it.
std::unique_ptr<GpuDevice> open_and_try(int gpu) {
  try {
    std::unique_ptr<GpuDevice> device = cuda::open_device(gpu);
    const std::unique_ptr<Stream> on = device->make_stream();
    Buffer<std::int64_t> words = zeroed<std::int64_t>(*device, 2, *on);
    device->load_and_store(words.span().data(), words.span().data() + 1, sizeof(std::int64_t), *on);
    on->synchronize();
    return device;
  } catch (const FatalFailure&) {
    throw;
  } catch (const Failure& failure) {
    throw machine_failure("GPU {} (sm_{}{}) cannot run this build's kernels: {}", gpu,
                          cuda::attribute(cudaDevAttrComputeCapabilityMajor, gpu),
                          cuda::attribute(cudaDevAttrComputeCapabilityMinor, gpu), failure.what());
  }
}

// The solvers' speed is that of the memory. None of this takes a context on the GPU.
std::pair<std::int64_t, int> merit(int gpu) {
  return {std::int64_t{cuda::attribute(cudaDevAttrMemoryClockRate, gpu)} *
              cuda::attribute(cudaDevAttrGlobalMemoryBusWidth, gpu),
          cuda::attribute(cudaDevAttrMultiProcessorCount, gpu)};
}

// The runtime cannot say that a thread has no GPU yet: it answers 0, and going back to that one
// would cost every rank a context there. The driver can.
struct Driver {
  SharedLibrary library{"the NVIDIA driver", "libcuda.so.1", "cuCtxGetCurrent"};
  FOXGRID_LOADED(library, cuCtxGetCurrent);
  FOXGRID_LOADED(library, cuCtxSetCurrent);
};

const std::optional<Driver>& driver() noexcept {
  static const std::optional<Driver> loaded = []() -> std::optional<Driver> {
    try {
      return Driver{};
    } catch (...) {
      return std::nullopt;
    }
  }();
  return loaded;
}

}  // namespace

std::unique_ptr<GpuDevice> make_cuda_device(int node_rank) {
  return open_and_try(node_rank % Census().at_least_one());
}

std::unique_ptr<GpuDevice> make_best_cuda_device() {
  std::vector<int> gpus(Census().at_least_one());
  std::iota(gpus.begin(), gpus.end(), 0);
  std::stable_sort(gpus.begin(), gpus.end(), [](int a, int b) { return merit(a) > merit(b); });
  std::string first_cause;
  for (const int gpu : gpus) {
    try {
      return open_and_try(gpu);
    } catch (const FatalFailure&) {
      throw;
    } catch (const Failure& failure) {
      if (first_cause.empty()) first_cause = failure.what();
    }
  }
  throw Failure(Blame::machine, first_cause);
}

int cuda_device_count() {
  const Census census;
  return census.status == cudaSuccess ? census.gpus : 0;
}

std::string cuda_bus_id(int node_rank) {
  const int gpus = cuda_device_count();
  std::array<char, 32> id{};
  if (gpus > 0) cuda::forget(cudaDeviceGetPCIBusId(id.data(), id.size(), node_rank % gpus));
  return id.data();
}

bool has_cuda_hardware() {
  const cudaError_t status = Census().status;
  return status != cudaErrorNoDevice && status != cudaErrorStubLibrary && driver_version() > 0;
}

void* current_cuda_context() noexcept {
  CUcontext context = nullptr;
  const std::optional<Driver>& calls = driver();
  return calls && calls->cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

void set_cuda_context(void* context) noexcept {
  const std::optional<Driver>& calls = driver();
  if (calls && context != nullptr) calls->cuCtxSetCurrent(static_cast<CUcontext>(context));
}

}  // namespace foxgrid::detail
