#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/primitives/scan_kernel.hpp"
#include "mpi/site.hpp"

namespace foxgrid::detail {

struct ScanMode {
  bool exclusive = false;
  bool two_sweeps = false;
};

// Scans an array that comes in batches. Rank 0 has a batch's first items, rank 1 the next, and
// any may have none. A rank works through its part in chunks, with the carry on the device.
class ScanStream {
 public:
  // Borrows the kernel, which must be the site's device's.
  ScanStream(const Site& site, ScanKernel& kernel, ScanMode mode);

  // Collective. `output` has a value for each item, and is complete on return. Saying that a
  // batch is the last saves launches.
  void scan(DeviceSpan<const std::byte> input, DeviceSpan<std::byte> output, bool is_last);
  // Collective. Takes a batch into the total alone.
  void reduce(DeviceSpan<const std::byte> input);

  // These are of all items so far, and the same on all ranks.
  [[nodiscard]] std::int64_t count() const { return count_; }
  void read_total(void* value) const { kernel_.read_prefix(carry_.data(), value); }
  // The position, from 0, of the first item that made a written value overflow.
  [[nodiscard]] std::optional<std::int64_t> first_overflow() const;

 private:
  using Carry = std::vector<std::byte>;

  Range place_batch(DeviceSpan<const std::byte> input);
  Carry subtrees_of(DeviceSpan<const std::byte> input, Range items);
  Carry carry_before(const Carry& subtrees, std::int64_t first);
  Carry run(const Carry& carry, ScanPiece piece, Range own, bool ends_stream);

  Site site_;
  ScanKernel& kernel_;
  ScanMode mode_;
  ScanSizes sizes_;
  Carry carry_;  // of the batches so far
  std::int64_t count_ = 0;
  std::int64_t first_overflow_ = ScanPlace::none;
  Buffer<std::byte> device_carry_;
  Buffer<std::byte> scratch_;
};

}  // namespace foxgrid::detail
