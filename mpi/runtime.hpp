// What one foxgrid::Context owns: the communicator, the device and the network between them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/device.hpp"
#include "mpi/agreement.hpp"
#include "mpi/process_grid.hpp"
#include "mpi/site.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {

class GpuDevice;
class HostLists;

struct RuntimeOptions {
  std::string device = "auto";
  std::string transport = "auto";
  std::string simd = "auto";
  int threads = 0;  // 0 is the rank's share of the cores
  std::int64_t chunk_bytes = Communicator::default_chunk_bytes;
  int gpu = -1;                // -1 is chosen by the rank's place on its node
  double timeout_seconds = 0;  // 0 is the environment's FOXGRID_TIMEOUT, or else 600
};

// Why a context runs on less than `auto` looks for.
struct Fallback {
  std::string note;
  bool wastes_hardware = false;
};

// Gives the thread back the GPU that it had, if it had one.
class CallersGpu {
 public:
  explicit CallersGpu(bool may_change);
  CallersGpu(const CallersGpu&) = delete;
  CallersGpu& operator=(const CallersGpu&) = delete;
  ~CallersGpu();

 private:
  void* context_;
};

class Runtime {
 public:
  // Collective.
  Runtime(MPI_Comm parent, const RuntimeOptions& options);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] bool device_is_host() const { return !gpu_; }
  // Null on the CPU.
  [[nodiscard]] GpuDevice* gpu() const { return gpu_.get(); }
  // The cudaStream_t of one of the GPU's streams.
  [[nodiscard]] void* gpu_handle_of(Stream& on) const;
  // Waits for the work on a caller's cudaStream_t, and refuses on the CPU.
  void wait_for_callers(void* stream) const;
  [[nodiscard]] const Fallback& fallback() const { return fallback_; }
  [[nodiscard]] Network& network() const { return *network_; }
  // Among all ranks.
  [[nodiscard]] Transport& transport() const { return *transport_; }
  // The stream for kernels, and the one for transfers that overlap them.
  [[nodiscard]] Stream& compute() const { return *compute_; }
  [[nodiscard]] Stream& transfer() const { return *transfer_; }

  // For items in the device's memory, and for those in the host's.
  [[nodiscard]] Site site() const { return {comm_, device(), *compute_}; }
  [[nodiscard]] Site host_site() const { return {comm_, *cpu_, gpu_ ? *host_stream_ : *compute_}; }

  [[nodiscard]] HostLists host_lists() const;

  [[nodiscard]] int threads() const { return threads_; }
  // This rank's share of its node's cores, and at least 1.
  [[nodiscard]] int cores() const { return cores_; }
  [[nodiscard]] static std::int64_t core_cache_bytes();
  [[nodiscard]] const std::vector<int>& allowed_cores() const { return allowed_cores_; }

  // Collective the first time that a shape is asked for.
  const ProcessGrid& grid(int rows);

  // Collective. Refuses what cannot fit on a node: Linux would grant it, and kill the job later.
  // The usual advice is to use more of them.
  void require_memory(double bytes, std::string_view what, std::string_view advice = {}) const;
  // Collective. The same for what is about to be allocated on the device.
  void require_device_memory(double bytes, std::string_view what,
                             std::string_view advice = {}) const;
  // Collective. What every rank could still allocate on its device, if all did so at once.
  [[nodiscard]] std::int64_t spare_device_bytes() const;
  // On the CPU there is only the memory, which is the node's.
  [[nodiscard]] GpuFacts gpu_facts() const;

  // Whether capture() makes a graph. The same on all ranks.
  [[nodiscard]] bool replays() const { return replays_; }
  // Collective, as each call of the result is. As Device::capture, for work that has transfers in
  // it. Run the work once before, since NCCL connects peers on first use. Any number of results
  // may be kept. One must not be called once this is gone, but may be destroyed at any time.
  std::function<void()> capture(Stream& on, std::function<void()> enqueue);

 private:
  void choose_device(const std::string& choice, int gpu);
  void choose_network(const std::string& choice, double timeout_seconds);

  Meter meter_;
  Communicator comm_;
  Communicator node_;
  std::vector<int> allowed_cores_;
  int cores_;
  int threads_ = 1;
  std::int64_t node_bytes_;
  std::int64_t allowed_bytes_ = 0;   // the same, or this rank's cgroup's limit if that is lower
  std::vector<int> memory_sharers_;  // the node's ranks that are under that limit, and itself
  Fallback fallback_;
  bool replays_ = false;
  std::vector<int> gpu_sharers_;  // the node's ranks that have this one's GPU, and itself
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<GpuDevice> gpu_;
  Device* device_ = nullptr;
  std::unique_ptr<Stream> compute_;
  std::unique_ptr<Stream> transfer_;
  std::unique_ptr<Stream> host_stream_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Transport> transport_;
  std::map<int, ProcessGrid> grids_;
};

// Names the work of its lifetime in a GPU profiler's time line.
class ProfileRange {
 public:
  ProfileRange(const Runtime& runtime, const char* name);
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange();

 private:
  GpuDevice* gpu_;
};

}  // namespace foxgrid::detail
