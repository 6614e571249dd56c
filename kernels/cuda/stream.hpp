// What kernels need of the CUDA Device. The streams and devices here must be its own.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/device.hpp"

namespace foxgrid::detail::cuda {

// Also makes the stream's GPU the current one of this thread.
cudaStream_t native(Stream& on);

// Throws a Failure unless the call succeeded, and a FatalFailure if the GPU is lost with it.
void check(cudaError_t status);

int multiprocessors(Device& device);

}  // namespace foxgrid::detail::cuda
