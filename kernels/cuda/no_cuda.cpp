// What a build without the CUDA Toolkit has in place of the CUDA back end.
#include "kernels/cuda/cuda_device.hpp"
#include "kernels/failure.hpp"

namespace foxgrid::detail {

std::unique_ptr<Device> make_cuda_device(int /*node_rank*/) {
  throw machine_failure("the cuda device is not available: this build has no GPU support; use cpu");
}

int cuda_device_count() { return 0; }

}  // namespace foxgrid::detail
