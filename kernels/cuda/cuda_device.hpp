// The CUDA back end, as the layers above see it. A build without CUDA has these functions too.
#pragma once

#include <memory>

#include "kernels/device.hpp"

namespace foxgrid::detail {

// Takes the GPU whose index is the rank's on its node, modulo their number. Throws a Failure that
// names the cause if there is no driver or no GPU.
std::unique_ptr<Device> make_cuda_device(int node_rank);

// 0 without a driver.
int cuda_device_count();

}  // namespace foxgrid::detail
