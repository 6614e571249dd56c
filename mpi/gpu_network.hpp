// The networks for a GPU's memory.
#pragma once

#include <vector>

#include "kernels/cuda/cuda_device.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {

// Never empty.
struct Transfer {
  enum class Kind { send, receive, broadcast, allreduce, allgather };

  Kind kind;
  DeviceSpan<std::byte> bytes;
  int peer;  // or the root
  const Communicator* comm;
  void* link;  // the network's own handle for the communicator
};

// Collects the transfers of one call or one group, so that they can be started together.
class GpuNetwork : public Network {
 protected:
  std::unique_ptr<Transport> make_transport(const Communicator& comm, void* link);

 private:
  class Collector;

  // Gets at least one.
  virtual void run(std::span<const Transfer> transfers, Stream& on) = 0;

  void begin_group(Stream& on) final;
  void end_group(Stream& on) final;
  void flush(Stream& on);

  std::vector<Transfer> collected_;
  bool grouped_ = false;
};

// Every rank must have a GPU of its own. Throws a Failure if NCCL is missing or too old.
std::unique_ptr<Network> make_nccl_network(GpuDevice& gpu, const Communicator& world,
                                           double timeout_seconds);

// MPI, through pinned memory unless it is GPU-aware. Only the transfers on `overlapping` run beside
// other work.
std::unique_ptr<Network> make_staged_network(GpuDevice& gpu, Stream& overlapping, Meter& meter,
                                             bool is_gpu_aware, double timeout_seconds);

// Whether MPI says that it takes device memory, and FOXGRID_GPU_AWARE_MPI is not 0.
bool mpi_is_gpu_aware();

// For a wait that has passed its limit.
std::string timeout_message(std::string_view library, double seconds);

}  // namespace foxgrid::detail
