// The stand-in's device memory: poisoned when new, and mapped only while queued work runs.
#pragma once

#include <cstddef>

namespace foxgrid::standin {

// Aligned to 256 bytes. Null when the machine has no more.
void* allocate(std::size_t bytes);

// Returns whether `memory` came from allocate().
bool release(void* memory);

std::size_t free_bytes();

// Whether one allocation holds all the bytes.
bool is_device_memory(const void* address, std::size_t bytes);

// Device memory can be read and written while one of these lives.
class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();
};

}  // namespace foxgrid::standin
