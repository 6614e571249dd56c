#include "mpi/own_gpu.hpp"

#include <algorithm>
#include <array>

#include "kernels/cuda/cuda_device.hpp"

namespace foxgrid::detail {

// Processes number their GPUs as they like, so the bus tells them apart.
bool each_rank_has_own_gpu(const Communicator& comm) {
  const Communicator node = comm.split_by_node();
  std::array<char, 32> own{};
  const bool has_gpu = cuda_bus_id(node.rank()).copy(own.data(), own.size()) > 0;
  const auto all = node.allgather(own);
  return !comm.any(!has_gpu || std::count(all.begin(), all.end(), own) > 1);
}

}  // namespace foxgrid::detail
