// What a test can set and see of the stand-in GPU. The stand-in serves one host thread.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <string>

namespace foxgrid::standin {

// The environment's FOXGRID_STANDIN_`name` as a number.
std::int64_t setting(const std::string& name, std::int64_t otherwise);

// All processes share the GPUs, but each has all of a GPU's memory.
struct Machine {
  cudaError_t driver = cudaSuccess;  // what cudaGetDeviceCount returns
  int driver_version = 13000;        // 0 is none
  int gpus = static_cast<int>(setting("GPUS", 16));
  int fastest_gpu = 0;
  int gpu_without_code = -1;  // the program was not built for this one
  int multiprocessors = 8;
  std::int64_t memory_bytes = setting("MEMORY", std::int64_t{4} << 30);
  cudaError_t sticky_error = cudaSuccess;  // what every wait returns

  bool has_nccl = setting("NO_NCCL", 0) == 0;  // else it reports a version that is too old
  bool nccl_cannot_connect = false;
  bool nccl_stalls = false;  // no transfer ends
  bool nccl_fails = false;   // the same, with an asynchronous error
  // MPI says so. It can reach device memory only while the test holds a DeviceAccess.
  bool gpu_aware_mpi = false;
};

Machine& machine();

// Work counts when it is queued, and a graph's each time that the graph is launched.
struct Counters {
  std::int64_t kernels = 0;  // the vendor libraries' too, but not NCCL's
  std::int64_t nccl_launches = 0;
  std::int64_t copies = 0;  // and memsets
  std::int64_t bytes_to_host = 0;
  std::int64_t pageable_bytes = 0;  // copied to or from host memory that is not pinned
  std::int64_t graphs = 0;          // that were made ready to launch
  std::int64_t graph_launches = 0;
  std::int64_t allocations = 0;  // of device or pinned memory
  std::int64_t host_waits = 0;   // calls that wait for a stream or an event, or ask about one
};

// What foxgrid's own kernels have done. It counts when they run.
struct KernelWork {
  std::int64_t grids = 0;
  std::int64_t blocks = 0;
  std::int64_t atomics = 0;
};

KernelWork& kernel_work();

// Since the start, or since a test last cleared them.
Counters& counters();
// What one launch of the latest graph adds.
const Counters& last_graph();

// Whether this process has made the GPU current, which on a real one takes memory.
bool has_context(int gpu);

// Decides the order of all later blocks, warps and lanes. The first seed is 1, or the
// environment's FOXGRID_STANDIN_SEED.
void reseed(std::uint64_t seed);

// Fills new device and shared memory. Floats made of it are large enough to show in a sum.
inline constexpr unsigned char poison = 0xcb;

// For what is undefined on a GPU, or hangs it. Prints the message and aborts.
[[noreturn]] void fail(const std::string& message);

}  // namespace foxgrid::standin
