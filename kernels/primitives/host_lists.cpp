#include "kernels/primitives/host_lists.hpp"

#include "kernels/primitives/scan_kernel.hpp"

namespace foxgrid::detail {

void HostLists::running_sum(std::span<std::int64_t> counts) const {
  const auto kernel = cpu_.builtin_scan(ItemType::i64, BuiltinOp::sum);
  Buffer<std::byte> scratch(cpu_, kernel->scratch_bytes(chunk));
  Buffer<std::byte> carry(cpu_, kernel->sizes().carry);
  kernel->start(carry.span().data(), 0);
  for (std::int64_t first = 0; first < std::ssize(counts); first += chunk) {
    const auto count = static_cast<std::int32_t>(std::min(chunk, std::ssize(counts) - first));
    kernel->scan(
        {&counts[first], &counts[first], count, carry.span().data(), scratch.span().data()}, on_);
  }
}

}  // namespace foxgrid::detail
