// What the stand-ins of NVIDIA's libraries need of the stand-in runtime.
#pragma once

#include <driver_types.h>

#include <functional>
#include <memory>

#include "gpu/standin/memory.hpp"
#include "gpu/standin/standin.hpp"

namespace foxgrid::standin {

// Queues the work as one kernel, which a capture records. It runs late, perhaps many times, and
// can then read and write device memory. The stream's GPU must be the current one.
cudaError_t queue_work(cudaStream_t stream, std::function<void()> work);

// The same for NCCL's work, which returns false while it waits for other processes. All such work
// must be ordered as it was queued.
cudaError_t queue_nccl(cudaStream_t stream, std::function<bool()> work);

[[nodiscard]] bool is_capturing(cudaStream_t stream);

// The graph that is being captured, and each executable made from it, keeps the object alive. So
// does a CUDA user object.
void retain_in_graph(std::shared_ptr<void> object);

[[nodiscard]] int current_gpu();

// Returns the error, and keeps it for cudaGetLastError.
cudaError_t refuse(cudaError_t error);

}  // namespace foxgrid::standin
