#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/partition.hpp"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail::cpu {

std::unique_ptr<PartitionKernel> builtin_partition(Device& device, ItemType type,
                                                   const BuiltinRule& rule) {
  return make_builtin_partition<Partition>(device, type, rule);
}

}  // namespace foxgrid::detail::cpu
