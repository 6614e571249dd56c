#include "kernels/cuda/cuda_stream.hpp"

#include <algorithm>
#include <array>

#include "kernels/base/fatal_failure.hpp"

namespace foxgrid::detail::cuda {
namespace {

// After these the runtime refuses all work until the process ends. They are given by number, as
// older Toolkits lack some of the names.
bool is_sticky(int error) {
  constexpr std::array others{214, 220, 226, 700, 702, 710, 721, 810, 911};
  return (error >= 714 && error <= 719) || std::count(others.begin(), others.end(), error) > 0;
}

bool is_ready(cudaError_t answer) {
  if (answer != cudaErrorNotReady) check(answer);
  forget(answer);
  return answer == cudaSuccess;
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  forget(status);
  const std::string message =
      fmt::format("CUDA error {}: {}", static_cast<int>(status), cudaGetErrorString(status));
  if (is_sticky(status)) throw FatalFailure(message);
  throw Failure(Blame::machine, message);
}

cudaStream_t native(Stream& on) { return static_cast<CudaStream&>(on).select(); }

const Tuning& tuning(Stream& on) { return static_cast<CudaStream&>(on).tuning(); }

CudaEvent::CudaEvent(int gpu, unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaSetDevice(gpu));
  check(cudaEventCreateWithFlags(&event, flags));
  event_.reset(event);
}

bool CudaEvent::has_happened() const { return is_ready(cudaEventQuery(get())); }

CudaStream::CudaStream(int gpu, int priority, Watch* const& watch, const Tuning& tuning)
    : gpu_(gpu), watch_(watch), tuning_(tuning) {
  cudaStream_t stream = nullptr;
  check(cudaSetDevice(gpu));
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
  stream_.reset(stream);
}

// The current GPU is a setting of the thread, which other code may have changed.
cudaStream_t CudaStream::select() {
  pending_.finish();
  check(cudaSetDevice(gpu_));
  return stream_.get();
}

void CudaStream::record(Event& event) {
  auto& own = static_cast<CudaEvent&>(event);
  check(cudaSetDevice(gpu_));
  check(cudaEventRecord(own.get(), stream_.get()));
  own.is_recorded_ = true;
  own.pending_ = pending_;
}

void CudaStream::wait(Event& event) {
  auto& own = static_cast<CudaEvent&>(event);
  if (!own.is_recorded_) return;
  own.pending_.finish();
  check(cudaSetDevice(gpu_));
  check(cudaStreamWaitEvent(stream_.get(), own.get()));
}

void CudaStream::wait(HostWork& work, std::uint64_t ticket) {
  if (pending_.work != &work) pending_.finish();
  pending_ = {&work, ticket};
}

void CudaStream::synchronize() {
  cudaStream_t stream = select();
  if (watch_ == nullptr) return check(cudaStreamSynchronize(stream));
  watch_->wait_until([stream] { return is_ready(cudaStreamQuery(stream)); });
}

}  // namespace foxgrid::detail::cuda
