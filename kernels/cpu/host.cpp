#include "kernels/cpu/host.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <string>
#include <string_view>

namespace foxgrid::detail {
namespace {

// One cpu_set_t alone stops at 1024 hardware threads.
using AffinityMask = std::array<cpu_set_t, 16>;

// The hardware threads that the calling thread may run on, or none if that is unknown.
std::vector<int> thread_affinity() {
  AffinityMask mask{};
  std::vector<int> ids;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return ids;
  for (std::size_t id = 0; id < 8 * sizeof mask; ++id) {
    if (CPU_ISSET_S(id, sizeof mask, mask.data())) ids.push_back(static_cast<int>(id));
  }
  return ids;
}

void set_thread_affinity(const std::vector<int>& ids) {
  AffinityMask mask{};
  for (const int id : ids) CPU_SET_S(id, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

std::vector<int> allowed_hardware_threads() {
  std::vector<int> ids;
  // With OMP_PROC_BIND the runtime has already pinned this thread, and its places tell the truth.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t count = omp_get_place_num_procs(place);
    ids.resize(ids.size() + count);
    omp_get_place_proc_ids(place, ids.data() + ids.size() - count);
  }
  if (ids.empty()) ids = thread_affinity();
  if (ids.empty()) ids.push_back(0);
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

UnpinnedThread::UnpinnedThread() : pinned_to_(thread_affinity()) {
  if (!pinned_to_.empty()) set_thread_affinity(allowed_hardware_threads());
}

UnpinnedThread::~UnpinnedThread() {
  if (!pinned_to_.empty()) set_thread_affinity(pinned_to_);
}

int openmp_threads() { return omp_get_max_threads(); }

std::int64_t second_level_cache_bytes() {
  std::int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index2/size") >> kibibytes;
  return (kibibytes > 0 ? kibibytes : 1024) << 10;
}

std::int64_t node_memory_bytes() {
  return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

MemoryUse present_memory_use() {
  const auto bytes_of = [](const char* path, std::string_view key) {
    std::ifstream file(path);
    std::int64_t kibibytes = 0;
    for (std::string word; file >> word && word != key;) {
    }
    file >> kibibytes;
    return kibibytes << 10;
  };
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const auto most = static_cast<std::int64_t>(std::min<rlim_t>(address_space.rlim_cur, INT64_MAX));
  return {bytes_of("/proc/meminfo", "MemAvailable:"), bytes_of("/proc/self/status", "VmRSS:"),
          most - bytes_of("/proc/self/status", "VmSize:")};
}

}  // namespace foxgrid::detail
