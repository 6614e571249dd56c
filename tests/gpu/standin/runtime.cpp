// The calls of the CUDA runtime that queue work or wait for it. Each stream's work runs as late as
// events allow, so a missing wait gives a wrong answer.
#include <cuda_runtime_api.h>

#include <chrono>
#include <cstring>
#include <map>
#include <vector>

#include "gpu/standin/emulator.hpp"
#include "gpu/standin/library.hpp"
#include "gpu/standin/queue.hpp"

using foxgrid::standin::Queue;

// The Toolkit's headers declare these types and functions.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// A queue for each stream that took part, the first being the one that began the capture.
struct CUgraph_st {
  std::vector<std::shared_ptr<Queue>> queues;
  foxgrid::standin::Counters contents;
  std::vector<std::shared_ptr<void>> retained;

  void rewind() const {
    for (const auto& queue : queues) queue->rewind();
  }
  [[nodiscard]] bool run(Queue::Run how) const { return queues[0]->run_to(queues[0]->size(), how); }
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
  using Time = std::chrono::steady_clock::time_point;

  int gpu = 0;
  std::shared_ptr<Time> time = nullptr;  // null unless it is for timing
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

std::vector<cudaStream_t> streams;
std::map<const void*, std::vector<unsigned char>, std::greater<>> pinned;
Capture capture;
std::int64_t nccl_queued = 0;
std::int64_t nccl_finished = 0;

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

Counters& tally(cudaStream_t stream) {
  return checked(stream).captured ? capture.graph.contents : counters();
}

cudaError_t push_waiting(cudaStream_t stream, Queue::Work work) {
  if (is_spoiled(checked(stream))) return refuse(cudaErrorStreamCaptureInvalidated);
  open_queue(*stream)->push(std::move(work));
  return cudaSuccess;
}

cudaError_t push(cudaStream_t stream, std::function<void()> work) {
  return push_waiting(stream, [work = std::move(work)] {
    if (machine().sticky_error == cudaSuccess) work();  // a lost GPU runs nothing more
    return true;
  });
}

// Work runs late, so what is not ordered after the earlier NCCL work finds that unfinished.
Queue::Work in_nccl_order(Queue::Work work) {
  return [turn = nccl_queued++, work = std::move(work)] {
    if (turn != nccl_finished) fail("NCCL work on two unordered streams, which can deadlock");
    if (!work()) return false;
    ++nccl_finished;
    return true;
  };
}

// Returns whether the point was reached.
bool advance(const Queue::Point& point) {
  const auto queue = point.queue.lock();
  if (!queue || queue->has_run(point.steps)) return true;
  const DeviceAccess access;
  const bool reached = queue->run_to(point.steps);
  for (cudaStream_t stream : streams) stream->queue->drop_done();
  return reached;
}

Queue::Point end_of(cudaStream_t stream) { return {stream->queue, stream->queue->size()}; }

void drain(cudaStream_t stream) {
  while (!advance(end_of(stream))) {
    if (machine().nccl_stalls || machine().nccl_fails) fail("a call blocks for ever behind NCCL");
  }
}

cudaError_t query(const Queue::Point& point) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  ++counters().host_waits;
  if (machine().sticky_error != cudaSuccess) return refuse(machine().sticky_error);
  return advance(point) ? cudaSuccess : refuse(cudaErrorNotReady);
}

bool is_pinned(const void* address, std::size_t bytes) {
  const auto found = pinned.lower_bound(address);
  return found != pinned.end() && static_cast<const unsigned char*>(address) + bytes <=
                                      found->second.data() + found->second.size();
}

}  // namespace

Counters& counters() {
  static Counters counts;
  return counts;
}

const Counters& last_graph() { return capture.graph.contents; }

cudaError_t queue_kernel(int blocks, int threads, cudaStream_t stream, std::function<void()> body) {
  if (blocks < 1 || threads < 1 || threads > 1024) return refuse(cudaErrorInvalidConfiguration);
  if (current_gpu() == machine().gpu_without_code) return refuse(cudaErrorNoKernelImageForDevice);
  return queue_work(stream, [=, body = std::move(body)] { run_grid(blocks, threads, body); });
}

cudaError_t queue_work(cudaStream_t stream, std::function<void()> work) {
  if (checked(stream).gpu != current_gpu()) return refuse(cudaErrorInvalidResourceHandle);
  ++tally(stream).kernels;
  return push(stream, std::move(work));
}

cudaError_t queue_nccl(cudaStream_t stream, std::function<bool()> work) {
  ++tally(stream).nccl_launches;
  return push_waiting(stream,
                      is_capturing(stream) ? std::move(work) : in_nccl_order(std::move(work)));
}

bool is_capturing(cudaStream_t stream) { return checked(stream).captured != nullptr; }

void retain_in_graph(std::shared_ptr<void> object) {
  capture.graph.retained.push_back(std::move(object));
}

}  // namespace foxgrid::standin

using namespace foxgrid::standin;

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  ++counters().allocations;
  *memory = bytes == 0 ? nullptr : allocate(bytes);
  return *memory != nullptr || bytes == 0 ? cudaSuccess : refuse(cudaErrorMemoryAllocation);
}

// Waits for the whole device, as the real one may.
cudaError_t cudaFree(void* memory) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  if (memory == nullptr) return cudaSuccess;
  for (cudaStream_t stream : streams) drain(stream);
  if (!release(memory)) fail("cudaFree of what is not an allocation");
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  ++counters().allocations;
  std::vector<unsigned char> block(bytes, poison);
  *memory = block.data();
  pinned[*memory] = std::move(block);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  if (capture.origin != nullptr) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  for (cudaStream_t stream : streams) drain(stream);
  if (pinned.erase(memory) == 0) fail("cudaFreeHost of what is not an allocation");
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (!is_device_memory(memory, bytes)) return refuse(cudaErrorInvalidValue);
  ++tally(stream).copies;
  return push(stream, [=] { std::memset(memory, value, bytes); });
}

// A copy of pageable memory may block or not, so this takes the worse: it blocks if the stream is
// stuck, and otherwise touches the host's memory only when it runs.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyDefault) {
    kind = is_pinned(from, bytes) ? cudaMemcpyHostToDevice
           : is_pinned(to, bytes) ? cudaMemcpyDeviceToHost
                                  : cudaMemcpyDeviceToDevice;
  } else if (kind != cudaMemcpyDeviceToDevice && (machine().nccl_stalls || machine().nccl_fails)) {
    drain(&checked(stream));
  }
  const auto fits = [&](const void* address, bool on_host) {
    return on_host ? !is_device_memory(address, 1) : is_device_memory(address, bytes);
  };
  if (!fits(from, kind == cudaMemcpyHostToDevice) || !fits(to, kind == cudaMemcpyDeviceToHost)) {
    return refuse(cudaErrorInvalidValue);
  }
  ++tally(stream).copies;
  if (kind != cudaMemcpyDeviceToDevice && !is_pinned(from, bytes) && !is_pinned(to, bytes))
    tally(stream).pageable_bytes += static_cast<std::int64_t>(bytes);
  if (kind == cudaMemcpyDeviceToHost)
    tally(stream).bytes_to_host += static_cast<std::int64_t>(bytes);
  return push(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  if (flags != cudaStreamNonBlocking) fail("a stream that is ordered with the default stream");
  *stream = streams.emplace_back(new CUstream_st{current_gpu()});
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (checked(stream).captured) fail("a stream was destroyed during its capture");
  drain(stream);
  std::erase(streams, stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (stream == nullptr) return cudaSuccess;  // no work is ever taken for it
  if (checked(stream).captured) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  ++counters().host_waits;
  if (machine().sticky_error != cudaSuccess) return refuse(machine().sticky_error);
  drain(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return query(end_of(&checked(stream))); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{current_gpu()};
  if ((flags & cudaEventDisableTiming) == 0) (*event)->time = std::make_shared<CUevent_st::Time>();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (checked(stream).gpu != event->gpu) return refuse(cudaErrorInvalidResourceHandle);
  if (is_spoiled(*stream)) return refuse(cudaErrorStreamCaptureInvalidated);
  if (event->time) push(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
  event->is_recorded = true;
  event->capture = stream->captured ? capture.number : 0;
  event->point = {open_queue(*stream), open_queue(*stream)->size()};
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return event->capture != 0 ? refuse(cudaErrorCapturedEvent) : query(event->point);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end}) {
    if (!event->time || !event->is_recorded) return refuse(cudaErrorInvalidResourceHandle);
    const auto queue = event->point.queue.lock();
    if (queue && !queue->has_run(event->point.steps)) return refuse(cudaErrorNotReady);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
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
  CUgraph_st recorded{std::exchange(capture.graph.queues, {}), capture.graph.contents,
                      std::exchange(capture.graph.retained, {})};
  if (!capture.is_valid) return refuse(cudaErrorStreamCaptureInvalidated);
  static_cast<void>(recorded.run(Queue::Run::dry));
  for (const auto& queue : recorded.queues) {
    if (queue->has_work()) return refuse(cudaErrorStreamCaptureUnjoined);
  }
  *graph = new CUgraph_st(std::move(recorded));
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  ++foxgrid::standin::counters().graphs;
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (checked(stream).captured) return spoil_capture(cudaErrorStreamCaptureUnsupported);
  const Counters& contents = executable->graph.contents;
  ++counters().graph_launches;
  for (const auto count : {&Counters::kernels, &Counters::nccl_launches, &Counters::copies,
                           &Counters::bytes_to_host}) {
    counters().*count += contents.*count;
  }
  // A launch retains nothing, since an abort ends it.
  Queue::Work work = [graph = CUgraph_st{executable->graph.queues, {}, {}},
                      has_started = false]() mutable {
    if (!std::exchange(has_started, true)) graph.rewind();
    return graph.run(Queue::Run::real);
  };
  return push_waiting(stream, contents.nccl_launches > 0 ? in_nccl_order(std::move(work)) : work);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
