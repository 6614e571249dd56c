#include "io/matrices/row_collector.hpp"

#include <algorithm>
#include <bit>

#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "mpi/delivery.hpp"

namespace foxgrid::detail {

RowCollector::RowCollector(const Communicator& comm, const RowPartition& rows, std::int64_t cols,
                           const std::string& name)
    : comm_(comm),
      own_rows_(rows.of(comm.rank()).size()),
      column_bits_(std::bit_width(static_cast<std::uint64_t>(cols))) {
  for (int rank = 0; rank < comm.size(); ++rank) {
    const Range own = rows.of(rank);
    if (std::bit_width(static_cast<std::uint64_t>(own.size())) + column_bits_ > 64) {
      throw refusal("{} is {} x {}, which needs more ranks", name, rows.total(), cols);
    }
    boxes_.push_back({own.first, {}});
  }
}

void RowCollector::deliver_round() {
  std::vector<Item>& own = boxes_[comm_.rank()].items;
  Mail<Item> mail;
  agree(comm_, [&] {
    for (int rank = 0; rank < comm_.size(); ++rank) {
      std::vector<Item>& items = boxes_[rank].items;
      if (rank == comm_.rank() || items.empty()) continue;
      const std::int64_t first = std::ssize(mail.items);
      mail.items.insert(mail.items.end(), items.begin(), items.end());
      mail.parcels.push_back({rank, {first, std::ssize(mail.items)}});
      items = std::vector<Item>();
    }
  });
  mail = deliver(comm_, std::move(mail));
  agree(comm_, [&] {
    for (const Parcel& parcel : mail.parcels) {
      if (parcel.rank < comm_.rank()) keep(parcel.rank, mail.contents(parcel));
    }
    keep(comm_.rank(), own);
    for (const Parcel& parcel : mail.parcels) {
      if (parcel.rank > comm_.rank()) keep(parcel.rank, mail.contents(parcel));
    }
  });
  own.clear();
}

void RowCollector::keep(int sender, std::span<const Item> items) {
  if (items.empty()) return;
  if (keys_.empty() || keys_.back().capacity() - keys_.back().size() < items.size()) {
    constexpr std::size_t largest_block = std::size_t{4} << 20;
    const std::size_t before = keys_.empty() ? 0 : keys_.back().capacity();
    const std::size_t count = std::max(items.size(), std::min(4 * before, largest_block));
    keys_.emplace_back().reserve(count);
    values_.emplace_back().reserve(count);
  }
  PageList<std::uint64_t>& keys = keys_.back();
  PageList<double>& values = values_.back();
  for (const Item& item : items) {
    keys.push_back(item.key);
    values.push_back(item.value);
  }
  batches_.push_back(
      {sender, std::span(keys).last(items.size()), std::span(values).last(items.size())});
}

Csr<double> RowCollector::finish(const HostLists& lists, bool by_sender) {
  boxes_.clear();
  if (by_sender) {
    std::stable_sort(batches_.begin(), batches_.end(),
                     [](const Batch& a, const Batch& b) { return a.sender < b.sender; });
  }
  const unsigned bits = column_bits_;
  Csr<double> csr;
  resize_large(csr.starts, own_rows_ + 1);
  for (const Batch& batch : batches_) {
    for (const std::uint64_t key : batch.keys) ++csr.starts[(key >> bits) + 1];
  }
  lists.running_sum(csr.starts);

  // The values go in forwards and the columns backwards, which leaves the starts as they were. The
  // values' old memory is free before the columns need theirs.
  resize_large(csr.values, csr.starts.back());
  std::int64_t* const next = csr.starts.data();
  for (const Batch& batch : batches_) {
    for (std::size_t k = 0; k < batch.keys.size(); ++k) {
      csr.values[next[batch.keys[k] >> bits]++] = batch.values[k];
    }
  }
  values_.clear();
  resize_large(csr.columns, csr.starts.back());
  const std::uint64_t column_mask = (std::uint64_t{1} << bits) - 1;
  for (; !batches_.empty(); batches_.pop_back()) {
    const std::span<const std::uint64_t> keys = batches_.back().keys;
    std::for_each(keys.rbegin(), keys.rend(), [&](std::uint64_t key) {
      csr.columns[--next[key >> bits]] = static_cast<std::int64_t>(key & column_mask);
    });
  }
  keys_.clear();
  sort_and_merge(lists, csr);
  return csr;
}

}  // namespace foxgrid::detail
