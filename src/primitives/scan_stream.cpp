#include "primitives/scan_stream.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "mpi/prefix.hpp"

namespace foxgrid::detail {

ScanStream::ScanStream(const Site& site, ScanKernel& kernel, ScanMode mode)
    : site_(site), kernel_(kernel), mode_(mode), sizes_(kernel.sizes()), carry_(sizes_.carry) {
  kernel.start(carry_.data(), 0);
}

void ScanStream::scan(DeviceSpan<const std::byte> input, DeviceSpan<std::byte> output,
                      bool is_last) {
  const Communicator& comm = site_.comm;
  const int last_rank = comm.size() - 1;
  const Range own = place_batch(input);
  // No rank needs the last one's total before it scans, and the scan gives that total anyway.
  const Range needed{own.first, comm.rank() == last_rank ? own.first : own.last};
  const Carry before = carry_before(subtrees_of(input, needed), own.first);
  const ScanPiece piece{.input = input.data(),
                        .output = output.data(),
                        .exclusive = mode_.exclusive,
                        .two_sweeps = mode_.two_sweeps};
  agree(comm, [&] { carry_ = run(before, piece, own, is_last || comm.rank() != last_rank); });
  ScanPlace place;
  std::memcpy(&place, carry_.data(), sizeof place);
  first_overflow_ = std::min(first_overflow_, comm.reduced(place.first_overflow, MPI_MIN));
  comm.broadcast(std::span(carry_), last_rank);
}

void ScanStream::reduce(DeviceSpan<const std::byte> input) {
  const Range own = place_batch(input);
  const Carry subtrees = subtrees_of(input, own);
  carry_ = carry_before(subtrees, own.first);
  agree(site_.comm, [&] { kernel_.append(carry_.data(), subtrees.data()); });
  site_.comm.broadcast(std::span(carry_), site_.comm.size() - 1);
}

std::optional<std::int64_t> ScanStream::first_overflow() const {
  const std::int64_t written = mode_.exclusive ? count_ - 1 : count_;
  return first_overflow_ < written ? std::optional(first_overflow_) : std::nullopt;
}

// Returns the global positions of this rank's items, and makes room to work on them.
Range ScanStream::place_batch(DeviceSpan<const std::byte> input) {
  const std::int64_t items = input.size() / sizes_.item;
  agree(site_.comm, [&] {
    const auto longest =
        static_cast<std::int32_t>(std::clamp<std::int64_t>(items, 1, site_.chunk_items));
    const std::int64_t bytes = kernel_.scratch_bytes(longest);
    if (scratch_.size() < bytes) scratch_ = Buffer<std::byte>(site_.device, bytes);
    if (device_carry_.size() == 0) device_carry_ = Buffer<std::byte>(site_.device, sizes_.carry);
  });
  const std::int64_t first = count_ + site_.comm.sum_before(items);
  count_ += site_.comm.reduced(items, MPI_SUM);
  return {first, first + items};
}

// The totals of the whole subtrees that cover these items.
ScanStream::Carry ScanStream::subtrees_of(DeviceSpan<const std::byte> input, Range items) {
  Carry subtrees(sizes_.carry);
  kernel_.start(subtrees.data(), items.first);
  agree(site_.comm, [&] { subtrees = run(subtrees, {.input = input.data()}, items, false); });
  return subtrees;
}

// The stream's carry, with the lower ranks' subtrees added. This rank's items start at `first`.
ScanStream::Carry ScanStream::carry_before(const Carry& subtrees, std::int64_t first) {
  const auto join = [&](Carry left, const Carry& right) {
    kernel_.append(left.data(), right.data());
    return left;
  };
  Carry before(sizes_.carry);
  kernel_.start(before.data(), first);
  before = joined_before(site_.comm, subtrees, std::move(before), join);
  agree(site_.comm, [&] { before = join(carry_, before); });
  return before;
}

// Queues the items as whole subtrees of at most a chunk, and waits only after the last. Without
// an output it reduces.
ScanStream::Carry ScanStream::run(const Carry& carry, ScanPiece piece, Range own,
                                  bool ends_stream) {
  if (own.empty()) return carry;
  const DeviceSpan<std::byte> on_device = device_carry_.span();
  site_.device.copy_to_device(carry.data(), on_device.data(), on_device.size(), site_.on);
  piece.carry = on_device.data();
  piece.scratch = scratch_.span().data();
  for (std::int64_t position = own.first; position < own.last; position += piece.count) {
    const std::int64_t rest = own.last - position;
    const auto cover = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(rest)));
    const bool takes_rest = ends_stream && position % cover == 0;
    const std::int64_t count =
        takes_rest ? rest : std::int64_t{1} << subtree_level(position, own.last);
    piece.count = static_cast<std::int32_t>(std::min(count, site_.chunk_items));
    if (piece.output == nullptr) {
      kernel_.reduce(piece, site_.on);
    } else {
      kernel_.scan(piece, site_.on);
      piece.output = static_cast<std::byte*>(piece.output) + piece.count * sizes_.value;
    }
    piece.input = static_cast<const std::byte*>(piece.input) + piece.count * sizes_.item;
  }
  return downloaded(site_.device, on_device, site_.on);
}

}  // namespace foxgrid::detail
