// What a build without NCCL's header has in place of its transport.
#include "kernels/base/failure.hpp"
#include "mpi/gpu_network.hpp"

namespace foxgrid::detail {

std::unique_ptr<Network> make_nccl_network(GpuDevice& /*gpu*/, const Communicator& /*world*/,
                                           double /*timeout_seconds*/) {
  throw machine_failure("this build has no NCCL support");
}

}  // namespace foxgrid::detail
