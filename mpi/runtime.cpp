#include "mpi/runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/cpu/cgroup.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/host.hpp"
#include "kernels/cuda/cuda_device.hpp"
#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {
namespace {

// Collective. The node's ranks that are under this very limit, and so share it.
std::vector<int> ranks_under(const CgroupLimit& limit, const Communicator& node) {
  const std::vector<std::uint64_t> groups = node.allgather(limit.group);
  std::vector<int> ranks;
  for (int rank = 0; rank < node.size(); ++rank) {
    if (groups[rank] == limit.group) ranks.push_back(rank);
  }
  return ranks;
}

// A core that several ranks may run on is divided among them.
int share_of_cores(const Communicator& node, const std::vector<int>& own) {
  std::vector<int> claims(node.reduced(own.back(), MPI_MAX) + 1);
  for (const int core : own) claims[core] = 1;
  node.reduce(std::span(claims), MPI_SUM);
  double share = 0;
  for (const int core : own) share += 1.0 / claims[core];
  const CgroupLimit quota = cgroup_cpu_limit();
  share = std::min(share, quota.amount / static_cast<double>(ranks_under(quota, node).size()));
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

// Collective. One rank's `auto` gives way to another's choice.
std::string agreed_choice(const Communicator& comm, std::string_view what, const std::string& name,
                          const std::string& cpu, const std::string& gpu) {
  agree(comm, [&] {
    if (name != "auto" && name != cpu && name != gpu) {
      throw bad_input("there is no {} '{}'; the choices are auto, {} and {}", what, name, cpu, gpu);
    }
  });
  const int named = comm.reduced(name == cpu ? 1 : name == gpu ? 2 : 0, MPI_BOR);
  if (named == 3) throw refusal("the {} must be the same on all ranks", what);
  return named == 1 ? cpu : named == 2 ? gpu : "auto";
}

double choose_timeout(double wanted) {
  if (wanted > 0) return wanted;
  const char* text = std::getenv("FOXGRID_TIMEOUT");
  if (text == nullptr || *text == 0) return 600;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != 0 || !(seconds > 0)) {
    throw bad_input("FOXGRID_TIMEOUT is '{}'; it must be a positive number of seconds", text);
  }
  return seconds;
}

double sum_over(const std::vector<int>& ranks, const std::vector<double>& values) {
  double sum = 0;
  for (const int rank : ranks) sum += values[rank];
  return sum;
}

constexpr double gibibyte = 1 << 30;

}  // namespace

CallersGpu::CallersGpu(bool may_change) : context_(may_change ? current_cuda_context() : nullptr) {}

CallersGpu::~CallersGpu() {
  if (context_ != nullptr) set_cuda_context(context_);
}

ProfileRange::ProfileRange(const Runtime& runtime, const char* name) : gpu_(runtime.gpu()) {
  if (gpu_ != nullptr) gpu_->begin_range(name);
}

ProfileRange::~ProfileRange() {
  if (gpu_ != nullptr) gpu_->end_range();
}

Runtime::Runtime(MPI_Comm parent, const RuntimeOptions& options)
    : comm_(parent, meter_, options.chunk_bytes),
      node_(comm_.split_by_node()),
      allowed_cores_(usable_cores()),
      cores_(share_of_cores(node_, allowed_cores_)),
      node_bytes_(node_memory_bytes()) {
  const CgroupLimit memory = cgroup_memory_limit();
  allowed_bytes_ =
      static_cast<std::int64_t>(std::min(memory.amount, static_cast<double>(node_bytes_)));
  memory_sharers_ = ranks_under(memory, node_);
  const std::string device = agreed_choice(comm_, "device", options.device, "cpu", "cuda");
  const std::string transport = agreed_choice(comm_, "transport", options.transport, "mpi", "nccl");
  const CallersGpu callers(device != "cpu");
  double timeout_seconds = 0;
  agree(comm_, [&] {
    threads_ = choose_threads(options.threads, cores_);
    timeout_seconds = choose_timeout(options.timeout_seconds);
    cpu_ = make_cpu_device(threads_, options.simd, options.threads == 0);
  });
  choose_device(device, options.gpu);
  device_ = gpu_ ? gpu_.get() : cpu_.get();
  agree(comm_, [&] {
    compute_ = device_->make_stream();
    transfer_ = gpu_ ? gpu_->make_urgent_stream() : cpu_->make_stream();
    host_stream_ = cpu_->make_stream();
  });
  choose_network(transport, timeout_seconds);
}

Runtime::~Runtime() {
  const CallersGpu callers(gpu_ != nullptr);
  grids_.clear();
  transport_.reset();
  network_.reset();
  compute_.reset();
  transfer_.reset();
  gpu_.reset();
}

std::function<void()> Runtime::capture(Stream& on, std::function<void()> enqueue) {
  if (!replays_) return enqueue;
  if (comm_.size() == 1) return device_->capture(on, std::move(enqueue));
  const Meter before = meter_;
  std::function<void()> replay = network_->capture(on, enqueue);
  // What was counted during the capture is sent by each replay, and has not been yet.
  return [this, replay = std::move(replay), before, after = std::exchange(meter_, before)] {
    replay();
    meter_.bytes_sent += after.bytes_sent - before.bytes_sent;
    meter_.bytes_received += after.bytes_received - before.bytes_received;
    meter_.messages += after.messages - before.messages;
  };
}

void* Runtime::gpu_handle_of(Stream& on) const { return gpu_->handle_of(on); }

void Runtime::wait_for_callers(void* stream) const {
  if (!gpu_) throw bad_input("a GpuSpan needs a context whose device is cuda");
  gpu_->wait_for(stream);
}

std::int64_t Runtime::core_cache_bytes() { return second_level_cache_bytes(); }

HostLists Runtime::host_lists() const { return {*cpu_, host_site().on}; }

const ProcessGrid& Runtime::grid(int rows) {
  return grids_.try_emplace(rows, comm_, *network_, rows).first->second;
}

void Runtime::require_memory(double bytes, std::string_view what, std::string_view advice) const {
  const std::vector<double> wishes = node_.allgather(bytes);
  agree(comm_, [&] {
    const auto require = [&](double needed, std::int64_t present, std::string_view for_whom) {
      if (needed <= static_cast<double>(present)) return;
      throw machine_failure(
          "out of memory: {} needs {:.3g} GiB on a node that has {:.3g} GiB{}; {}", what,
          needed / gibibyte, static_cast<double>(present) / gibibyte, for_whom,
          advice.empty() ? "use more nodes" : advice);
    };
    if (allowed_bytes_ < node_bytes_) {
      require(sum_over(memory_sharers_, wishes), allowed_bytes_,
              " for this job (its cgroup's limit, such as Slurm's --mem)");
    }
    require(std::accumulate(wishes.begin(), wishes.end(), 0.0), node_bytes_, "");
  });
}

void Runtime::require_device_memory(double bytes, std::string_view what,
                                    std::string_view advice) const {
  if (!gpu_) return require_memory(bytes, what, advice);
  const std::vector<double> wishes = node_.allgather(bytes);
  agree(comm_, [&] {
    const double needed = sum_over(gpu_sharers_, wishes);
    const auto free = static_cast<double>(gpu_->free_bytes());
    if (needed > free) {
      throw machine_failure(
          "out of memory: {} needs {:.3g} GiB on a GPU that has {:.3g} GiB free; {}", what,
          needed / gibibyte, free / gibibyte, advice.empty() ? "use more GPUs" : advice);
    }
  });
}

std::int64_t Runtime::spare_device_bytes() const {
  std::int64_t spare = 0;
  agree(comm_, [&] {
    if (gpu_) {
      spare = gpu_->free_bytes() / std::ssize(gpu_sharers_);
      return;
    }
    const MemoryUse use = present_memory_use();
    spare = std::min({use.node_available_bytes / node_.size(), use.unmapped_bytes,
                      allowed_bytes_ / std::ssize(memory_sharers_) - use.resident_bytes});
  });
  return comm_.reduced(std::max<std::int64_t>(spare, 0), MPI_MIN);
}

GpuFacts Runtime::gpu_facts() const {
  return gpu_ ? gpu_->facts() : GpuFacts{.memory_bytes = allowed_bytes_};
}

}  // namespace foxgrid::detail
