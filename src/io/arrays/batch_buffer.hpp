#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/buffer.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// Room for a batch, as the host and as the device see it. On the CPU those are the same memory.
class BatchBuffer {
 public:
  // Collective.
  BatchBuffer(const Runtime& runtime, std::int64_t bytes) : runtime_(runtime) {
    agree(runtime.comm(), [&] {
      device_ = Buffer<std::byte>(runtime.device(), bytes);
      if (!runtime.device_is_host()) host_.resize(bytes);
    });
  }

  [[nodiscard]] std::byte* host() { return host_.empty() ? device_.span().data() : host_.data(); }
  [[nodiscard]] DeviceSpan<std::byte> device() { return device_.span(); }

  // These bring the first bytes across, and return them.
  DeviceSpan<std::byte> to_device(std::int64_t bytes) {
    const DeviceSpan<std::byte> part = device().subspan(0, bytes);
    if (!host_.empty() && bytes > 0) {
      upload(runtime_.device(), std::span(host_).first(bytes), part, runtime_.compute());
    }
    return part;
  }
  std::span<const std::byte> to_host(std::int64_t bytes) {
    const std::span<std::byte> part(host(), bytes);
    if (!host_.empty() && bytes > 0) {
      download(runtime_.device(), device().subspan(0, bytes), part, runtime_.compute());
    }
    return part;
  }

 private:
  const Runtime& runtime_;
  Buffer<std::byte> device_;
  std::vector<std::byte> host_;
};

}  // namespace foxgrid::detail
