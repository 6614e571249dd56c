#include "kernels/cpu/host.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace foxgrid::detail {
namespace {

std::vector<int> allowed_hardware_threads() {
  std::vector<int> ids;
  // With OMP_PROC_BIND the runtime has already pinned this thread, and its places tell the truth.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t count = omp_get_place_num_procs(place);
    ids.resize(ids.size() + count);
    omp_get_place_proc_ids(place, ids.data() + ids.size() - count);
  }
  if (!ids.empty()) return ids;

  std::vector<cpu_set_t> mask(16);  // cpu_set_t alone stops at 1024 hardware threads
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) != 0) return {0};
  for (std::size_t id = 0; id < 8 * bytes; ++id) {
    if (CPU_ISSET_S(id, bytes, mask.data())) ids.push_back(static_cast<int>(id));
  }
  return ids;
}

}  // namespace

std::vector<int> usable_cores() {
  std::set<int> cores;
  for (const int id : allowed_hardware_threads()) {
    std::ifstream siblings(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", id));
    int first = 0;
    cores.insert(siblings >> first ? first : id);
  }
  return {cores.begin(), cores.end()};
}

std::optional<double> core_quota() {
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) return quota / period;
  return std::nullopt;
}

int openmp_threads() { return omp_get_max_threads(); }

std::int64_t node_memory_bytes() {
  const std::int64_t physical = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::int64_t limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) return std::min(physical, limit);
  return physical;
}

}  // namespace foxgrid::detail
