#include "primitives/scan_stream.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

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
  const Carry before = join_ranks(input, own, true);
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
  join_ranks(input, place_batch(input), false);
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

// The ranks reduce their items and exchange their subtrees, which all join the stream's carry.
// Returns that carry as it stands before this rank's items.
ScanStream::Carry ScanStream::join_ranks(DeviceSpan<const std::byte> input, Range own,
                                         bool skips_last_rank) {
  const Communicator& comm = site_.comm;
  Carry subtrees(sizes_.carry);
  kernel_.start(subtrees.data(), own.first);
  agree(comm, [&] {
    if (skips_last_rank && comm.rank() + 1 == comm.size()) return;
    subtrees = run(subtrees, {.input = input.data()}, own, false);
  });
  const std::vector<std::byte> all = comm.allgather(std::span<const std::byte>(subtrees));
  Carry before;
  agree(comm, [&] {
    for (int rank = 0; rank < comm.size(); ++rank) {
      if (rank == comm.rank()) before = carry_;
      kernel_.append(carry_.data(), &all[rank * sizes_.carry]);
    }
  });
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
