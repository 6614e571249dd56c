#include "io/arrays/spool.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

// How `part` is split, counted from its first, if rank r has what starts at start(r).
template <class Start>
RowPartition partition_of(Range part, int ranks, const Start& start) {
  std::vector<std::int64_t> starts(ranks + 1, part.size());
  for (int rank = 0; rank < ranks; ++rank) {
    starts[rank] = std::clamp(start(rank), part.first, part.last) - part.first;
  }
  return RowPartition(std::move(starts));
}

}  // namespace

void Spool::append(std::span<const std::byte> records) {
  agree(comm_, [&] {
    if (records.empty()) return;
    if (!file_) file_.emplace(RangeFile::Temporary{});
    file_->write(records, file_bytes_);
  });
  RowPartition owners = RowPartition::gather(comm_, std::ssize(records) / record_bytes_);
  const Range added{count_, count_ + owners.total()};
  if (!added.empty()) rounds_.push_back({added, std::move(owners), file_bytes_});
  file_bytes_ += std::ssize(records);
  count_ = added.last;
}

void Spool::read(const Batch& batch, std::byte* to) const {
  const int own = comm_.rank();
  auto round = std::partition_point(rounds_.begin(), rounds_.end(), [&](const Round& r) {
    return r.records.last <= batch.items.first;
  });
  std::vector<std::byte> held;
  for (; round != rounds_.end() && round->records.first < batch.items.last; ++round) {
    const Range part = overlap(round->records, batch.items);
    const auto held_from = [&](int r) { return round->records.first + round->owners.of(r).first; };
    const RowPartition holders = partition_of(part, comm_.size(), held_from);
    const RowPartition readers =
        partition_of(part, comm_.size(), [&](int r) { return batch.of(r).first; });
    agree(comm_, [&] {
      held.resize(holders.of(own).size() * record_bytes_);
      if (held.empty()) return;
      const std::int64_t skipped = part.first + holders.of(own).first - held_from(own);
      file_->read(held, round->offset + skipped * record_bytes_);
    });
    const std::span<std::byte> target(to, readers.of(own).size() * record_bytes_);
    repartition_bytes(comm_, holders, held, readers, target, record_bytes_);
    to += target.size();
  }
}

}  // namespace foxgrid::detail
