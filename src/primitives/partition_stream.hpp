#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "mpi/site.hpp"

namespace foxgrid::detail {

using GroupCounts = std::array<std::int64_t, most_groups>;
using GroupOutputs = std::array<void*, most_groups>;

// Selects from, or partitions, an array that comes in batches. Rank 0 has a batch's first items,
// rank 1 the next, and any may have none. Items stay on their rank, which works through them in
// chunks, with the carry on the device.
class PartitionStream {
 public:
  // Borrows the kernel, which must be the site's device's.
  PartitionStream(const Site& site, PartitionKernel& kernel);

  // Collective. Writes this rank's items of each kept group to the start of its output, which
  // must have room for them, and returns how many there were. With one kept group the output may
  // be the input. With no outputs it only counts. `flags` is null unless the rule reads them.
  GroupCounts next(DeviceSpan<const std::byte> input, const std::uint8_t* flags,
                   const GroupOutputs& outputs);

 private:
  std::vector<std::byte> item_before(DeviceSpan<const std::byte> input);

  Site site_;
  PartitionKernel& kernel_;
  PartitionTraits traits_;
  std::vector<std::byte> last_item_;  // of the batches so far; empty before the first
  Buffer<std::byte> device_carry_;
  Buffer<std::byte> scratch_;
};

}  // namespace foxgrid::detail
