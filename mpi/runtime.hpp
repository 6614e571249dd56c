// What one foxgrid::Context owns: the communicator, the device and the network between them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/device.hpp"
#include "mpi/agreement.hpp"
#include "mpi/process_grid.hpp"
#include "mpi/site.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {

class HostLists;

struct RuntimeOptions {
  std::string device = "auto";
  std::string transport = "auto";
  std::string simd = "auto";
  int threads = 0;  // 0 is the rank's share of the cores
  std::int64_t chunk_bytes = Communicator::default_chunk_bytes;
};

class Runtime {
 public:
  // Collective.
  Runtime(MPI_Comm parent, const RuntimeOptions& options);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] Device& device() const { return gpu_ ? *gpu_ : *cpu_; }
  [[nodiscard]] bool device_is_host() const { return !gpu_; }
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

  // Collective the first time that a shape is asked for.
  const ProcessGrid& grid(int rows);

  // Collective. Refuses what cannot fit on a node: Linux would grant it, and kill the job later.
  void require_memory(double bytes, std::string_view what) const;

 private:
  Meter meter_;
  Communicator comm_;
  Communicator node_;
  int cores_;
  int threads_ = 1;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Device> gpu_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Stream> compute_;
  std::unique_ptr<Stream> transfer_;
  std::unique_ptr<Stream> host_stream_;
  std::map<int, ProcessGrid> grids_;
};

}  // namespace foxgrid::detail
