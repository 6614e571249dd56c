// What the operating system lets this process use.
#pragma once

#include <cstdint>
#include <vector>

namespace foxgrid::detail {

// The physical cores that this process may run on, each named by its first hardware thread.
std::vector<int> usable_cores();

// Lets the calling thread run on all usable cores while it lives. OMP_PROC_BIND pins that thread to
// one, and so would pin every thread that a library starts from it.
class UnpinnedThread {
 public:
  UnpinnedThread();
  UnpinnedThread(const UnpinnedThread&) = delete;
  UnpinnedThread& operator=(const UnpinnedThread&) = delete;
  ~UnpinnedThread();

 private:
  std::vector<int> pinned_to_;  // hardware threads
};

// The thread count that OMP_NUM_THREADS or omp_set_num_threads() has left in force.
int openmp_threads();

// Of one core. It is 1 MiB if the system does not tell.
std::int64_t second_level_cache_bytes();

// The node's physical memory.
std::int64_t node_memory_bytes();

struct MemoryUse {
  std::int64_t node_available_bytes = 0;  // without swapping; 0 if the system does not tell
  std::int64_t resident_bytes = 0;        // of this process
  std::int64_t unmapped_bytes = 0;        // what its limit on address space leaves
};

MemoryUse present_memory_use();

}  // namespace foxgrid::detail
