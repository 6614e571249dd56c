// Owned device memory, and blocking copies between it and the host.
#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/base/failure.hpp"
#include "kernels/base/views.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail {

// Must outlive the work queued on it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  // Uninitialised.
  Buffer(Device& device, std::int64_t size)
      : memory_(static_cast<T*>(device.allocate(checked_bytes(size))), Release{&device}),
        size_(size) {}

  [[nodiscard]] DeviceSpan<T> span() { return {memory_.get(), size_}; }
  [[nodiscard]] DeviceSpan<const T> span() const { return {memory_.get(), size_}; }
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  struct Release {
    Device* device;
    void operator()(T* memory) const { device->release(memory); }
  };

  static std::int64_t checked_bytes(std::int64_t size) {
    if (size > INT64_MAX / 2 / std::int64_t{sizeof(T)}) {
      throw machine_failure("out of memory: {} values do not fit on one rank", size);
    }
    return size * std::int64_t{sizeof(T)};
  }

  std::unique_ptr<T, Release> memory_{nullptr, Release{nullptr}};
  std::int64_t size_ = 0;
};

template <class T>
Buffer<T> zeroed(Device& device, std::int64_t size, Stream& on) {
  Buffer<T> buffer(device, size);
  device.zero(buffer.span().data(), buffer.span().bytes(), on);
  return buffer;
}

template <class T>
void upload(Device& device, std::type_identity_t<std::span<const T>> from, DeviceSpan<T> to,
            Stream& on) {
  assert(std::ssize(from) == to.size());
  device.copy_to_device(from.data(), to.data(), to.bytes(), on);
  on.synchronize();
}

template <class T>
Buffer<T> uploaded(Device& device, const std::vector<T>& values, Stream& on) {
  Buffer<T> buffer(device, std::ssize(values));
  upload(device, values, buffer.span(), on);
  return buffer;
}

template <class T>
void download(Device& device, DeviceSpan<T> from, std::span<std::remove_const_t<T>> to,
              Stream& on) {
  assert(from.size() == std::ssize(to));
  device.copy_to_host(from.data(), to.data(), from.bytes(), on);
  on.synchronize();
}

template <class T>
std::vector<std::remove_const_t<T>> downloaded(Device& device, DeviceSpan<T> from, Stream& on) {
  std::vector<std::remove_const_t<T>> values(from.size());
  download(device, from, std::span(values), on);
  return values;
}

}  // namespace foxgrid::detail
