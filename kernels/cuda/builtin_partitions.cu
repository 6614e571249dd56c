#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/partition.cuh"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail::cuda {

std::unique_ptr<PartitionKernel> builtin_partition(Device& device, ItemType type,
                                                   const BuiltinRule& rule) {
  return make_builtin_partition<Partition>(device, type, rule);
}

}  // namespace foxgrid::detail::cuda
