#include "primitives/partition_stream.hpp"

#include <algorithm>

#include "mpi/prefix.hpp"

namespace foxgrid::detail {

PartitionStream::PartitionStream(const Site& site, PartitionKernel& kernel)
    : site_(site), kernel_(kernel), traits_(kernel.traits()) {}

GroupCounts PartitionStream::next(DeviceSpan<const std::byte> input, const std::uint8_t* flags,
                                  const GroupOutputs& outputs) {
  Device& device = site_.device;
  const std::int64_t items = input.size() / traits_.item_bytes;
  const auto chunk =
      static_cast<std::int32_t>(std::clamp<std::int64_t>(items, 1, site_.chunk_items));
  agree(site_.comm, [&] {
    const std::int64_t bytes = kernel_.scratch_bytes(chunk);
    if (scratch_.size() < bytes) scratch_ = Buffer<std::byte>(device, bytes);
    if (device_carry_.size() == 0) {
      device_carry_ =
          Buffer<std::byte>(device, std::int64_t{sizeof(PartitionCarry)} + traits_.item_bytes);
    }
  });
  const std::vector<std::byte> previous =
      traits_.reads_previous ? item_before(input) : std::vector<std::byte>{};

  PartitionCarry carry{.has_previous = !previous.empty()};
  auto* on_device = reinterpret_cast<PartitionCarry*>(device_carry_.span().data());
  device.copy_to_device(&carry, on_device, sizeof carry, site_.on);
  device.copy_to_device(previous.data(), on_device + 1, std::ssize(previous), site_.on);
  agree(site_.comm, [&] {
    for (std::int64_t first = 0; first < items; first += chunk) {
      kernel_.partition(
          {.input = input.data() + first * traits_.item_bytes,
           .flags = traits_.reads_flags ? flags + first : nullptr,
           .outputs = outputs,
           .count = static_cast<std::int32_t>(std::min<std::int64_t>(chunk, items - first)),
           .carry = on_device,
           .scratch = scratch_.span().data()},
          site_.on);
    }
  });
  PartitionCarry after;
  device.copy_to_host(on_device, &after, sizeof after, site_.on);
  site_.on.synchronize();
  return {after.counts[0], after.counts[1], after.counts[2]};
}

// The last item before this rank's, from the nearest rank or batch that had any.
std::vector<std::byte> PartitionStream::item_before(DeviceSpan<const std::byte> input) {
  const std::int64_t bytes = traits_.item_bytes;
  std::vector<std::byte> own(bytes + 1);  // the item, and whether there is one
  if (!input.empty()) {
    own = downloaded(site_.device, input.subspan(input.size() - bytes, bytes), site_.on);
    own.push_back(std::byte{1});
  }
  const auto later = [](const auto& left, const auto& right) {
    return right.back() != std::byte{0} ? right : left;
  };
  const auto item_or_last = [&](const std::vector<std::byte>& marked) {
    return marked.back() != std::byte{0} ? std::vector(marked.begin(), marked.end() - 1)
                                         : last_item_;
  };
  const std::vector<std::byte> lower =
      joined_before(site_.comm, own, std::vector<std::byte>(bytes + 1), later);
  std::vector<std::byte> before = item_or_last(lower);
  std::vector<std::byte> last = later(lower, own);
  site_.comm.broadcast(std::span(last), site_.comm.size() - 1);
  last_item_ = item_or_last(last);
  return before;
}

}  // namespace foxgrid::detail
