// The calls of the CUDA runtime that foxgrid makes. Each stream's work runs as late as events
// allow, so a missing wait gives a wrong answer.
#include <cuda_runtime_api.h>

#include <cstring>
#include <vector>

#include "gpu/standin/emulator.hpp"
#include "gpu/standin/library.hpp"
#include "gpu/standin/queue.hpp"
#include "gpu/standin/standin.hpp"

using foxgrid::standin::Queue;

// The Toolkit's headers declare these types and functions.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// A queue for each stream that took part, the first being the one that began the capture.
struct CUgraph_st {
  std::vector<std::shared_ptr<Queue>> queues;

  void run(Queue::Run how) const {
    for (const auto& queue : queues) queue->rewind();
    queues[0]->run_to(queues[0]->size(), how);
  }
};

struct CUgraphExec_st {
  CUgraph_st graph;
};

struct CUstream_st {
  int gpu = 0;
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::shared_ptr<Queue> captured = nullptr;  // takes the work instead, during a capture
};

struct CUevent_st {
  int gpu = 0;
  bool is_recorded = false;
  int capture = 0;  // the number of the one that recorded it, if any did
  Queue::Point point = {};
};

namespace foxgrid::standin {
namespace {

struct Capture {
  int number = 0;
  cudaStream_t origin = nullptr;  // null between captures
  bool is_valid = true;
  CUgraph_st graph = {};
};

int current_gpu = 0;
cudaError_t last_error = cudaSuccess;
std::vector<cudaStream_t> streams;
Capture capture;

cudaError_t refuse(cudaError_t error) { return last_error = error; }

cudaError_t spoil_capture(cudaError_t error) {
  capture.is_valid = false;
  return refuse(error);
}

CUstream_st& checked(cudaStream_t stream) {
  if (std::find(streams.begin(), streams.end(), stream) == streams.end()) {
    fail("work on the default stream, or on one that was destroyed");
  }
  return *stream;
}

void join_capture(CUstream_st& stream) {
  stream.captured = capture.graph.queues.emplace_back(std::make_shared<Queue>());
}

bool is_spoiled(const CUstream_st& stream) { return stream.captured && !capture.is_valid; }

const std::shared_ptr<Queue>& open_queue(const CUstream_st& stream) {
  return stream.captured ? stream.captured : stream.queue;
}

cudaError_t push(cudaStream_t stream, std::function<void()> work) {
  if (is_spoiled(checked(stream))) return refuse(cudaErrorStreamCaptureInvalidated);
  open_queue(*stream)->push(std::move(work));
  return cudaSuccess;
}

void drain(Queue& queue) {
  if (queue.is_idle()) return;
  const DeviceAccess access;
  queue.run_to(queue.size());
  queue.drop_done();
}

}  // namespace

Machine& machine() {
  static Machine settings;
  return settings;
}

cudaError_t queue_kernel(int blocks, int threads, cudaStream_t stream, std::function<void()> body) {
  if (blocks < 1 || threads < 1 || threads > 1024) return refuse(cudaErrorInvalidConfiguration);
  return queue_work(stream, [=, body = std::move(body)] { run_grid(blocks, threads, body); });
}

cudaError_t queue_work(cudaStream_t stream, std::function<void()> work) {
  if (checked(stream).gpu != current_gpu) return refuse(cudaErrorInvalidResourceHandle);
  return push(stream, std::move(work));
}

bool is_capturing(cudaStream_t stream) { return checked(stream).captured != nullptr; }

}  // namespace foxgrid::standin

using namespace foxgrid::standin;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t /*error*/) { return "refused by the stand-in GPU"; }

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver != cudaSuccess) return refuse(machine().driver);
  *count = machine().gpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  if (gpu < 0 || gpu >= machine().gpus) return refuse(cudaErrorInvalidDevice);
  current_gpu = gpu;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = current_gpu;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int gpu) {
  if (gpu < 0 || gpu >= machine().gpus) return refuse(cudaErrorInvalidDevice);
  switch (which) {
    case cudaDevAttrMultiProcessorCount:
      *value = machine().multiprocessors;
      return cudaSuccess;
    case cudaDevAttrComputeCapabilityMajor:
      *value = 8;
      return cudaSuccess;
    case cudaDevAttrComputeCapabilityMinor:
      *value = 0;
      return cudaSuccess;
    default:
      fail("an attribute that the stand-in does not have");
  }
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  *memory = bytes == 0 ? nullptr : allocate(bytes);
  return *memory != nullptr || bytes == 0 ? cudaSuccess : refuse(cudaErrorMemoryAllocation);
}

// Waits for the whole device, as the real one may.
cudaError_t cudaFree(void* memory) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  if (memory == nullptr) return cudaSuccess;
  for (cudaStream_t stream : streams) drain(*stream->queue);
  if (!release(memory)) fail("cudaFree of what is not an allocation");
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (!is_device_memory(memory, bytes)) return refuse(cudaErrorInvalidValue);
  return push(stream, [=] { std::memset(memory, value, bytes); });
}

// Treats all host memory as pinned: it is read and written when the copy runs.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const auto fits = [&](const void* address, bool on_host) {
    return on_host ? !is_device_memory(address, 1) : is_device_memory(address, bytes);
  };
  if (!fits(from, kind == cudaMemcpyHostToDevice) || !fits(to, kind == cudaMemcpyDeviceToHost)) {
    return refuse(cudaErrorInvalidValue);
  }
  return push(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (flags != cudaStreamNonBlocking) fail("a stream that is ordered with the default stream");
  *stream = streams.emplace_back(new CUstream_st{current_gpu});
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (checked(stream).captured) fail("a stream was destroyed during its capture");
  drain(*stream->queue);
  std::erase(streams, stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (checked(stream).captured) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  drain(*stream->queue);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{current_gpu};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (checked(stream).gpu != event->gpu) return refuse(cudaErrorInvalidResourceHandle);
  if (is_spoiled(*stream)) return refuse(cudaErrorStreamCaptureInvalidated);
  event->is_recorded = true;
  event->capture = stream->captured ? capture.number : 0;
  event->point = {open_queue(*stream), open_queue(*stream)->size()};
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (is_spoiled(checked(stream))) return refuse(cudaErrorStreamCaptureInvalidated);
  if (!event->is_recorded) return cudaSuccess;
  if (event->capture == 0) {
    if (stream->captured) return spoil_capture(cudaErrorStreamCaptureIsolation);
  } else if (capture.origin == nullptr || event->capture != capture.number) {
    return refuse(cudaErrorCapturedEvent);
  } else if (!stream->captured) {
    join_capture(*stream);
  }
  open_queue(*stream)->push_wait(event->point);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (checked(stream).captured) return refuse(cudaErrorIllegalState);
  if (capture.origin != nullptr) fail("two captures at once, which the stand-in cannot follow");
  capture = {capture.number + 1, stream};
  join_capture(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  if (!checked(stream).captured) return refuse(cudaErrorIllegalState);
  if (stream != capture.origin) return spoil_capture(cudaErrorStreamCaptureUnmatched);
  capture.origin = nullptr;
  for (cudaStream_t member : streams) member->captured = nullptr;
  if (!capture.is_valid) return refuse(cudaErrorStreamCaptureInvalidated);
  capture.graph.run(Queue::Run::dry);
  for (const auto& queue : capture.graph.queues) {
    if (queue->has_work()) return refuse(cudaErrorStreamCaptureUnjoined);
  }
  *graph = new CUgraph_st(std::move(capture.graph));
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (checked(stream).captured) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  return push(stream, [graph = executable->graph] { graph.run(Queue::Run::real); });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
