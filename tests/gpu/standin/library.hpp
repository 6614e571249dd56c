// What the stand-ins of NVIDIA's libraries need of the stand-in runtime.
#pragma once

#include <driver_types.h>

#include <functional>

#include "gpu/standin/memory.hpp"
#include "gpu/standin/standin.hpp"

namespace foxgrid::standin {

// Queues the work as one kernel, which a capture records. It runs late, perhaps many times, and
// can then read and write device memory. The stream's GPU must be the current one.
cudaError_t queue_work(cudaStream_t stream, std::function<void()> work);

[[nodiscard]] bool is_capturing(cudaStream_t stream);

}  // namespace foxgrid::standin
