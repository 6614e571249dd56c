// The calls of the CUDA runtime and driver that describe and choose GPUs.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "gpu/standin/library.hpp"

// The Toolkit's headers declare these types and functions.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct CUctx_st {
  int gpu;
};

namespace foxgrid::standin {
namespace {

std::map<int, CUctx_st> contexts;
CUcontext current_context = nullptr;
cudaError_t last_error = cudaSuccess;

bool exists(int gpu) { return gpu >= 0 && gpu < machine().gpus; }

}  // namespace

std::int64_t setting(const std::string& name, std::int64_t otherwise) {
  const char* text = std::getenv(fmt::format("FOXGRID_STANDIN_{}", name).c_str());
  return text == nullptr || *text == 0 ? otherwise : std::stoll(text);
}

Machine& machine() {
  static Machine settings;
  return settings;
}

bool has_context(int gpu) { return contexts.contains(gpu); }

int current_gpu() { return current_context == nullptr ? 0 : current_context->gpu; }

cudaError_t refuse(cudaError_t error) { return last_error = error; }

}  // namespace foxgrid::standin

using namespace foxgrid::standin;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t /*error*/) { return "refused by the stand-in GPU"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver != cudaSuccess) return refuse(machine().driver);
  if (machine().gpus == 0) return refuse(cudaErrorNoDevice);
  *count = machine().gpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  if (!exists(gpu)) return refuse(cudaErrorInvalidDevice);
  current_context = &contexts.try_emplace(gpu, CUctx_st{gpu}).first->second;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = current_gpu();
  return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int gpu) {
  if (!exists(gpu)) return refuse(cudaErrorInvalidDevice);
  const std::map<cudaDeviceAttr, int> values{
      {cudaDevAttrMultiProcessorCount, machine().multiprocessors},
      {cudaDevAttrComputeCapabilityMajor, gpu == machine().gpu_without_code ? 7 : 8},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrMemoryClockRate, 1'500'000},
      {cudaDevAttrGlobalMemoryBusWidth, gpu == machine().fastest_gpu ? 5120 : 384}};
  if (!values.contains(which)) fail("an attribute that the stand-in does not have");
  *value = values.at(which);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  if (!exists(gpu)) return refuse(cudaErrorInvalidDevice);
  *properties = {};
  fmt::format_to(static_cast<char*>(properties->name), "Stand-in GPU");
  properties->totalGlobalMem = machine().memory_bytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int room, int gpu) {
  if (!exists(gpu)) return refuse(cudaErrorInvalidDevice);
  *fmt::format_to_n(id, room - 1, "0000:{:02X}:00.0", gpu).out = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = machine().memory_bytes;
  *free = free_bytes();
  return cudaSuccess;
}

// Hides the MPI library's own.
extern "C" int MPIX_Query_cuda_support() { return machine().gpu_aware_mpi ? 1 : 0; }

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
