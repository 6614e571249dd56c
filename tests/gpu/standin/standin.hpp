// What a test can set of the stand-in GPU. The stand-in serves one host thread.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <string>

namespace foxgrid::standin {

struct Machine {
  cudaError_t driver = cudaSuccess;  // what cudaGetDeviceCount returns
  int gpus = 2;
  int multiprocessors = 8;
  std::int64_t memory_bytes = std::int64_t{4} << 30;
};

Machine& machine();

// Decides the order of all later blocks, warps and lanes. The first seed is 1, or the
// environment's FOXGRID_STANDIN_SEED.
void reseed(std::uint64_t seed);

// Fills new device and shared memory. Floats made of it are large enough to show in a sum.
inline constexpr unsigned char poison = 0xcb;

// For what is undefined on a GPU, or hangs it. Prints the message and aborts.
[[noreturn]] void fail(const std::string& message);

}  // namespace foxgrid::standin
