#include "kernels/setup/device_lists.hpp"

#include <algorithm>

#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/primitives/scan_kernel.hpp"

namespace foxgrid::detail {

void DeviceLists::each(std::int64_t items, const SetupStep& step, std::int64_t bytes) const {
  if (items > 0) device_.setup_kernels().run(step, items, std::max(bytes, 16 * items), on_);
}

std::int64_t DeviceLists::counts_to_starts(const SharedList<std::int64_t>& counts) const {
  const SharedList<std::int64_t> total = counts.part(counts.size() - 1, 1);
  device_.zero(total.data(), total.span().bytes(), on_);
  const auto kernel = device_.builtin_scan(ItemType::i64, BuiltinOp::sum);
  std::vector<std::byte> fresh(kernel->sizes().carry);
  kernel->start(fresh.data(), 0);
  const SharedList<std::byte> carry = uploaded(fresh);
  const auto longest = static_cast<std::int32_t>(std::min(chunk, counts.size()));
  const SharedList<std::byte> scratch(device_, kernel->scratch_bytes(longest));
  for (std::int64_t first = 0; first < counts.size(); first += chunk) {
    const auto count = static_cast<std::int32_t>(std::min(chunk, counts.size() - first));
    kernel->scan({counts.data() + first, counts.data() + first, count, carry.data(), scratch.data(),
                  /*exclusive=*/true},
                 on_);
  }
  return read(total);
}

std::int64_t DeviceLists::select(void* items, ItemType type, std::int64_t count,
                                 const std::uint8_t* flags) const {
  if (count == 0) return 0;
  const auto kernel = device_.builtin_partition(type, {BuiltinRule::Kind::select_flagged});
  const SharedList<PartitionCarry> carry = zeros<PartitionCarry>(1);
  const auto longest = static_cast<std::int32_t>(std::min(chunk, count));
  const SharedList<std::byte> scratch(device_, kernel->scratch_bytes(longest));
  for (std::int64_t first = 0; first < count; first += chunk) {
    kernel->partition({static_cast<std::byte*>(items) + first * bytes_of(type),
                       flags + first,
                       {items},
                       static_cast<std::int32_t>(std::min(chunk, count - first)),
                       carry.data(),
                       scratch.data()},
                      on_);
  }
  return read(carry).counts[0];
}

SharedList<std::int32_t> DeviceLists::counted_up(std::int64_t size) const {
  SharedList<std::int32_t> list(device_, size);
  each(size, CountUp{list.data()});
  return list;
}

void DeviceLists::list_columns(const ProductColumns& product) const {
  if (product.rows > 0) device_.setup_kernels().list_columns(product, on_);
}

void DeviceLists::multiply(const TripleProduct& product) const {
  if (product.rows > 0) device_.setup_kernels().multiply(product, on_);
}

bool DeviceLists::multiplies_unplanned() const {
  return device_.setup_kernels().multiplies_unplanned();
}

std::optional<std::int64_t> DeviceLists::try_multiply(const UnplannedProduct& product) const {
  return product.columns.rows > 0 ? device_.setup_kernels().try_multiply(product, on_) : 0;
}

}  // namespace foxgrid::detail
