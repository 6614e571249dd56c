// What a simulated rank sees of its node: one core, a share of the memory, and the simulation's
// clock. The linker sends the command's calls of the originals here.
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>

namespace foxgrid::simulator {

using Clock = std::chrono::steady_clock;

int one_core(pid_t process, std::size_t bytes, cpu_set_t* cores) asm("__wrap_sched_getaffinity");
long node_setting(int name) asm("__wrap_sysconf");
long host_setting(int name) asm("__real_sysconf");
Clock::time_point simulated_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
Clock::time_point host_now() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");

int one_core(pid_t /*process*/, std::size_t bytes, cpu_set_t* cores) {
  CPU_ZERO_S(bytes, cores);
  CPU_SET_S(0, bytes, cores);
  return 0;
}

// All nodes live in this machine's memory.
long node_setting(int name) {
  int ranks = 1;
  if (name == _SC_PHYS_PAGES) MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return host_setting(name) / ranks;
}

// The ranks are all on the first thread. Any other, such as a file lock's, is unknown to SimGrid.
Clock::time_point simulated_now() {
  thread_local const bool is_rank = gettid() == getpid();
  if (!is_rank) return host_now();
  const std::chrono::duration<double> seconds(MPI_Wtime());
  return Clock::time_point(std::chrono::duration_cast<Clock::duration>(seconds));
}

}  // namespace foxgrid::simulator
