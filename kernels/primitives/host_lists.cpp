#include "kernels/primitives/host_lists.hpp"

#include "kernels/cpu/team.hpp"
#include "kernels/primitives/scan_kernel.hpp"

namespace foxgrid::detail {

int HostLists::threads() const { return cpu::team_of(cpu_).threads(); }

void HostLists::on_threads(std::int64_t bytes, const std::function<void(int, int)>& body) const {
  cpu::team_of(cpu_).run(bytes, body);
}

void HostLists::share(std::int64_t count, std::int64_t bytes,
                      const std::function<void(Range)>& body) const {
  cpu::team_of(cpu_).share(count, bytes, body);
}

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
