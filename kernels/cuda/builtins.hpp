// The precompiled kernels, which nvcc builds apart from the Device.
#pragma once

#include <memory>

#include "kernels/device.hpp"
#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail::cuda {

std::unique_ptr<ScanKernel> builtin_scan(Device& device, ItemType type, BuiltinOp op);
std::unique_ptr<PartitionKernel> builtin_partition(Device& device, ItemType type,
                                                   const BuiltinRule& rule);
void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on);

}  // namespace foxgrid::detail::cuda
