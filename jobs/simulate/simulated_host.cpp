// What a simulated rank sees of its node: one core, and the simulation's clock.
#include <mpi.h>
#include <unistd.h>

#include <chrono>

#include "kernels/cpu/cgroup.hpp"
#include "kernels/cpu/host.hpp"

namespace foxgrid::detail {

std::vector<int> usable_cores() { return {0}; }

CgroupLimit cgroup_memory_limit() { return {}; }

CgroupLimit cgroup_cpu_limit() { return {}; }

int openmp_threads() { return 1; }

// All nodes live in this machine's memory.
std::int64_t node_memory_bytes() {
  int ranks = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / ranks;
}

// The linker sends the calls of steady_clock::now() here.
std::chrono::steady_clock::time_point simulated_now() asm(
    "__wrap__ZNSt6chrono3_V212steady_clock3nowEv");

std::chrono::steady_clock::time_point simulated_now() {
  using namespace std::chrono;
  return steady_clock::time_point(duration_cast<nanoseconds>(duration<double>(MPI_Wtime())));
}

}  // namespace foxgrid::detail
