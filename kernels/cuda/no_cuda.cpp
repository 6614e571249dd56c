// What a build without the CUDA Toolkit has in place of the CUDA back end.
#include "kernels/base/failure.hpp"
#include "kernels/cuda/cuda_device.hpp"

namespace foxgrid::detail {

std::unique_ptr<GpuDevice> make_best_cuda_device() {
  throw machine_failure("this build has no GPU support");
}

std::unique_ptr<GpuDevice> make_cuda_device(int /*node_rank*/) { return make_best_cuda_device(); }

int cuda_device_count() { return 0; }

std::string cuda_bus_id(int /*node_rank*/) { return {}; }

bool has_cuda_hardware() { return false; }

void* current_cuda_context() noexcept { return nullptr; }

void set_cuda_context(void* /*context*/) noexcept {}

}  // namespace foxgrid::detail
