#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/scan.cuh"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail::cuda {

std::unique_ptr<ScanKernel> builtin_scan(Device& device, ItemType type, BuiltinOp op) {
  return make_builtin_scan<Scan>(device, type, op);
}

}  // namespace foxgrid::detail::cuda
