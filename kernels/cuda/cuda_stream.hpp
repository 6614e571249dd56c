// The streams and events of the CUDA Device, and what its own files share.
#pragma once

#include <memory>
#include <type_traits>

#include "kernels/cuda/cuda_device.hpp"
#include "kernels/cuda/stream.hpp"
#include "kernels/cuda/tuning.hpp"

namespace foxgrid::detail::cuda {

// The runtime remembers an error, and the caller's own CUDA code would take it for its own.
inline void forget(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { forget(Destroy(handle)); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

int attribute(cudaDeviceAttr which, int gpu);

std::unique_ptr<GpuDevice> open_device(int gpu);

class CudaEvent final : public Event {
 public:
  CudaEvent(int gpu, unsigned flags);

  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }
  [[nodiscard]] bool has_happened() const;

 private:
  friend class CudaStream;

  Owned<cudaEvent_t, cudaEventDestroy> event_;
  bool is_recorded_ = false;
  PendingWork pending_;
};

// Host work is put off until something that follows it is queued or waited for. By then the
// kernels that it should overlap are in their own stream.
class CudaStream final : public Stream {
 public:
  // Borrows the device's pointer to its watch, and its tuning.
  CudaStream(int gpu, int priority, Watch* const& watch, const Tuning& tuning);

  // For queueing work.
  cudaStream_t select();
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }

  void record(Event& event) override;
  void wait(Event& event) override;
  void wait(HostWork& work, std::uint64_t ticket) override;
  void synchronize() override;

 private:
  int gpu_;
  Watch* const& watch_;
  const Tuning& tuning_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  PendingWork pending_;
};

}  // namespace foxgrid::detail::cuda
