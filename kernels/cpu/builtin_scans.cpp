#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/scan.hpp"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail::cpu {

std::unique_ptr<ScanKernel> builtin_scan(Device& device, ItemType type, BuiltinOp op) {
  return make_builtin_scan<Scan>(device, type, op);
}

}  // namespace foxgrid::detail::cpu
