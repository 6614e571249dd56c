// The only way that kernels start, and the only way that they declare shared memory. The tests'
// stand-in GPU has a twin of this file.
#pragma once

#include <cuda_runtime.h>

#include <utility>

#include "kernels/cuda/stream.hpp"

// One uninitialised object of a trivial type for the block. Only in a __global__ function.
#define FOXGRID_SHARED(Type, name) __shared__ Type name

#define FOXGRID_UNROLL _Pragma("unroll")

namespace foxgrid::detail::cuda {

// Queues the kernel on a 1-D grid, unless that is empty. The arguments are copied at the call.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), int blocks, int threads, Stream& on,
            Arguments&&... arguments) {
  if (blocks == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(blocks);
  config.blockDim = dim3(threads);
  config.stream = native(on);
  check(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...));
}

// How many blocks of the kernel one multiprocessor of the stream's GPU holds at once.
template <class... Parameters>
int occupancy(void (*kernel)(Parameters...), int threads, Stream& on) {
  native(on);
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0));
  return blocks;
}

}  // namespace foxgrid::detail::cuda
