// What kernels need of the CUDA Device. The streams and devices here must be its own.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/base/portable.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail::cuda {

// Also makes the stream's GPU the current one of this thread.
FOXGRID_EXPORT cudaStream_t native(Stream& on);

// Throws a Failure unless the call succeeded, and a FatalFailure if the GPU is lost with it.
FOXGRID_EXPORT void check(cudaError_t status);

FOXGRID_EXPORT int multiprocessors(Device& device);

}  // namespace foxgrid::detail::cuda
