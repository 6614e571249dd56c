// The CUDA back end, as the layers above see it. A build without CUDA has these functions too.
#pragma once

#include <memory>

#include "kernels/device.hpp"

namespace foxgrid::detail {

// Looks after work on the GPU that waits for other ranks, and so may never end.
class Watch {
 public:
  virtual ~Watch() = default;
  // Throws a FatalFailure if the watched work fails or stalls first.
  virtual void wait_until(const std::function<bool()>& done) = 0;
  // Returns once none of the watched work is left on the GPU.
  virtual void drain() noexcept = 0;
};

// What the transports need of a GPU.
class GpuDevice : public Device {
 public:
  [[nodiscard]] virtual const GpuFacts& facts() const = 0;
  [[nodiscard]] virtual std::int64_t free_bytes() const = 0;

  // Its kernels start before those of other streams, so that transfers overlap a long kernel.
  virtual std::unique_ptr<Stream> make_urgent_stream() = 0;
  // The cudaStream_t. Makes this GPU the thread's current one.
  virtual void* handle_of(Stream& on) = 0;
  // The host waits for a cudaStream_t that is not ours.
  virtual void wait_for(void* handle) = 0;
  // Does not wait. Not for use during a capture.
  virtual bool has_happened(Event& event) = 0;

  virtual std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) = 0;
  // Between device memory and pinned memory, in either direction. Never waits.
  virtual void copy_pinned(const void* from, void* to, std::int64_t bytes, Stream& on) = 0;

  // All waits of the host go through the watch, until it is replaced by null.
  virtual void set_watch(Watch* watch) = 0;

  // A range in a profiler's time line.
  virtual void begin_range(const char* name) = 0;
  virtual void end_range() = 0;
};

// These throw a Failure that gives the cause if there is no driver, or no GPU that can run the
// kernels. The first takes the GPU whose index is the rank's on its node, modulo their number.
std::unique_ptr<GpuDevice> make_cuda_device(int node_rank);
std::unique_ptr<GpuDevice> make_best_cuda_device();

// 0 without a driver.
int cuda_device_count();

// Of the GPU that make_cuda_device would take, or empty if there is none. Makes no context.
std::string cuda_bus_id(int node_rank);

// Whether the machine seems meant for GPU work, be that possible or not.
bool has_cuda_hardware();

// The thread's CUDA context, or null if it has none. Setting null does nothing.
void* current_cuda_context() noexcept;
void set_cuda_context(void* context) noexcept;

}  // namespace foxgrid::detail
