#include "kernels/builtin_kernels.hpp"
#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/scan.cuh"

namespace foxgrid::detail::cuda {

std::unique_ptr<ScanKernel> builtin_scan(Device& device, ItemType type, BuiltinOp op) {
  return make_builtin_scan<Scan>(device, type, op);
}

}  // namespace foxgrid::detail::cuda
