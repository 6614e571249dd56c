#include "mpi/runtime.hpp"

#include <algorithm>

#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/host.hpp"
#include "kernels/cuda/cuda_device.hpp"
#include "kernels/host_lists.hpp"

namespace foxgrid::detail {
namespace {

// A core that several ranks may run on is divided among them.
int share_of_cores(const Communicator& node) {
  const std::vector<int> own = usable_cores();
  std::vector<int> claims(node.reduced(own.back(), MPI_MAX) + 1);
  for (const int core : own) claims[core] = 1;
  node.reduce(std::span(claims), MPI_SUM);
  double share = 0;
  for (const int core : own) share += 1.0 / claims[core];
  if (const auto quota = core_quota()) share = std::min(share, *quota / node.size());
  return std::max(1, static_cast<int>(share + 1e-6));
}

int choose_threads(int wanted, int cores) {
  constexpr int most = 1024;
  if (wanted < 0 || wanted > most) {
    throw bad_input("{} threads were asked for; a rank can have 1 to {}", wanted, most);
  }
  if (wanted > 0) return wanted;
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level));
  return level == MPI_THREAD_SINGLE ? 1 : std::min(cores, openmp_threads());
}

void check_choice(std::string_view what, const std::string& name, std::string_view cpu,
                  std::string_view gpu) {
  if (name != "auto" && name != cpu && name != gpu) {
    throw bad_input("there is no {} '{}'; the choices are auto, {} and {}", what, name, cpu, gpu);
  }
}

}  // namespace

Runtime::Runtime(MPI_Comm parent, const RuntimeOptions& options)
    : comm_(parent, meter_, options.chunk_bytes),
      node_(comm_.split_by_node()),
      cores_(share_of_cores(node_)) {
  agree(comm_, [&] {
    check_choice("device", options.device, "cpu", "cuda");
    check_choice("transport", options.transport, "mpi", "nccl");
    if (options.transport == "nccl")
      throw machine_failure("the nccl transport is not available; use mpi");
    threads_ = choose_threads(options.threads, cores_);
    cpu_ = make_cpu_device(threads_, options.simd);
    if (options.device == "cuda") gpu_ = make_cuda_device(node_.rank());
    compute_ = device().make_stream();
    transfer_ = device().make_stream();
    host_stream_ = cpu_->make_stream();
    network_ = make_mpi_network(meter_);
  });
  transport_ = network_->connect(comm_);
}

HostLists Runtime::host_lists() const { return {*cpu_, host_site().on}; }

const ProcessGrid& Runtime::grid(int rows) {
  return grids_.try_emplace(rows, comm_, *network_, rows).first->second;
}

void Runtime::require_memory(double bytes, std::string_view what) const {
  const double needed = node_.reduced(bytes, MPI_SUM);
  agree(comm_, [&] {
    constexpr double gibibyte = 1 << 30;
    const auto present = static_cast<double>(node_memory_bytes());
    if (needed > present) {
      throw machine_failure(
          "out of memory: {} needs {:.3g} GiB on a node that has {:.3g} GiB; use more nodes", what,
          needed / gibibyte, present / gibibyte);
    }
  });
}

}  // namespace foxgrid::detail
