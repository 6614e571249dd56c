// The seam between algorithms and back ends: memory, streams, events and kernel families.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail {

template <class T>
class VectorKernels;
template <class T>
class MethodKernels;
template <class T>
class SparseKernels;
template <class T>
class DenseKernels;
template <class T>
class FrontKernels;
template <class T>
class LibraryKernels;
class SetupKernels;
class ScanKernel;
class PartitionKernel;

// Work that advances only while the host drives it, as MPI requests do. Tickets count up, and
// a ticket stands for all the work that was started before it was issued.
class HostWork {
 public:
  virtual ~HostWork() = default;
  virtual void progress() = 0;
  virtual void finish(std::uint64_t ticket) = 0;
};

// The host work that a stream or an event is waiting for, if any.
struct PendingWork {
  HostWork* work = nullptr;
  std::uint64_t ticket = 0;

  void finish() {
    if (work != nullptr) std::exchange(work, nullptr)->finish(ticket);
  }
};

// A point in a stream. One that was never recorded waits for nothing.
class Event {
 public:
  virtual ~Event() = default;
};

// Work on a stream runs in order. Work on two streams is ordered by events alone.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual void record(Event& event) = 0;
  // Later work on this stream waits for the event's latest record.
  virtual void wait(Event& event) = 0;
  // Later work on this stream waits for the ticket.
  virtual void wait(HostWork& work, std::uint64_t ticket) = 0;
  // The host waits for all work on this stream.
  virtual void synchronize() = 0;
};

// A matrix in the layout that a back end built for its own kernels.
class DeviceMatrix {
 public:
  virtual ~DeviceMatrix() = default;
  // What one product reads of it.
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
};

template <class T>
struct Kernels {
  std::unique_ptr<VectorKernels<T>> vector;
  std::unique_ptr<MethodKernels<T>> method;
  std::unique_ptr<SparseKernels<T>> sparse;
  std::unique_ptr<DenseKernels<T>> dense;
  std::unique_ptr<FrontKernels<T>> front;
  std::unique_ptr<LibraryKernels<T>> library;
};

struct GpuFacts {
  int index = -1;  // among those that this process sees
  std::string model = {};
  std::string bus_id = {};  // the same in all processes of a node
  std::int64_t memory_bytes = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  // The instruction set of the kernels, and the BLAS behind gemm.
  [[nodiscard]] virtual std::string simd() const = 0;
  [[nodiscard]] virtual std::string blas() const = 0;

  // Uninitialised and aligned to 64 bytes. Throws a Failure when memory runs out.
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void zero(void* memory, std::int64_t bytes, Stream& on) = 0;
  // The host's memory must stay untouched until the stream has been synchronized.
  virtual void copy_to_device(const void* from, void* to, std::int64_t bytes, Stream& on) = 0;
  virtual void copy_to_host(const void* from, void* to, std::int64_t bytes, Stream& on) = 0;
  // Between places of its own that do not overlap.
  virtual void copy_within(const void* from, void* to, std::int64_t bytes, Stream& on) = 0;
  // The same by the kernels' own loads and stores, so that those can be timed alone.
  virtual void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on) = 0;

  virtual std::unique_ptr<Stream> make_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  // Waits for what `enqueue` puts on the stream, and returns its time by the device's own clock.
  virtual double seconds_of(Stream& on, const std::function<void()>& enqueue) = 0;

  // Returns a function that queues on `on` what `enqueue` does. A back end may record the work
  // once and replay it, so `enqueue` must not allocate, wait, or depend on changing host data.
  // Work that has transfers in it needs Runtime::capture.
  virtual std::function<void()> capture(Stream& on, std::function<void()> enqueue) = 0;

  virtual std::unique_ptr<ScanKernel> builtin_scan(ItemType type, BuiltinOp op) = 0;
  virtual std::unique_ptr<PartitionKernel> builtin_partition(ItemType type,
                                                             const BuiltinRule& rule) = 0;

  virtual SetupKernels& setup_kernels() = 0;

  template <class T>
  const Kernels<T>& kernels() {
    if constexpr (std::is_same_v<T, float>) {
      return float_kernels();
    } else {
      return double_kernels();
    }
  }

 private:
  virtual const Kernels<float>& float_kernels() = 0;
  virtual const Kernels<double>& double_kernels() = 0;
};

}  // namespace foxgrid::detail
