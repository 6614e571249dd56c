#include "sparse/device_halo.hpp"

#include <numeric>

#include "sparse/local_columns.hpp"

namespace foxgrid::detail {
namespace {

// Collective. The parcels that come lie one after another. An item has `width` values.
template <class V>
void exchange_parcels(const Communicator& comm, const std::vector<V>& sent,
                      const std::vector<Parcel>& to_send, std::vector<V>& received,
                      const std::vector<Parcel>& to_receive, std::int64_t width = 1) {
  std::vector<Outgoing> sends;
  std::vector<Incoming> receives;
  for (const Parcel& to : to_send) {
    const std::span<const V> part(sent.data() + to.items.first * width, to.items.size() * width);
    if (!part.empty()) sends.push_back({to.rank, std::as_bytes(part)});
  }
  V* next = received.data();
  for (const Parcel& from : to_receive) {
    const std::span<V> part(next, from.items.size() * width);
    if (!part.empty()) receives.push_back({from.rank, std::as_writable_bytes(part)});
    next += part.size();
  }
  comm.exchange(sends, receives);
}

// The entries of parcels of rows, which follow each other.
std::vector<Parcel> entries_of_parcels(std::vector<Parcel> parcels,
                                       const std::vector<std::int64_t>& starts) {
  std::int64_t row = 0;
  for (Parcel& parcel : parcels) {
    const std::int64_t first = std::exchange(row, row + parcel.items.size());
    parcel.items = {starts[first], starts[row]};
  }
  return parcels;
}

}  // namespace

DeviceHalo::DeviceHalo(const SetupSite& site, const RowPartition& rows,
                       const LocalNumbering& numbering)
    : plan_(site.runtime, rows, numbering), numbers_(numbering.numbers()) {
  agree(site.comm, [&] { sent_rows_ = site.uploaded(plan_.send_rows); });
}

void DeviceHalo::fill(const SetupSite& site, unsigned char* items, std::int64_t item_bytes,
                      const SharedList<unsigned char>& packed) const {
  if (plan_.to_send.empty() && plan_.to_receive.empty()) return;
  site.each(sent_rows_.size(), GatherItems{items, sent_rows_.data(), item_bytes, packed.data()});
  std::vector<unsigned char> ghosts((numbers_.lower + numbers_.higher) * item_bytes);
  exchange_parcels(site.comm, site.downloaded(packed), plan_.to_send, ghosts, plan_.to_receive,
                   item_bytes);
  const std::int64_t lower_bytes = numbers_.lower * item_bytes;
  site.upload(std::span(ghosts).first(lower_bytes), items + numbers_.first_lower * item_bytes);
  site.upload(std::span(ghosts).subspan(lower_bytes), items + numbers_.first_higher * item_bytes);
}

HaloList<double> with_ghosts(const SetupSite& site, const DeviceHalo& halo,
                             const SharedList<const double>& own, std::int64_t width) {
  HaloList<double> list;
  agree(site.comm, [&] { list = {site, halo, width}; });
  site.copy(own, list.data());
  list.fill(site);
  return list;
}

RowHalo::RowHalo(const SetupSite& site, const LocalNumbering& left, const DevicePattern& right)
    : halo_(site, right.rows, left) {
  const Communicator& comm = site.comm;
  const HaloPlan& plan = halo_.plan();
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> sent_columns;
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> named;
  agree(comm, [&] {
    starts.resize(left.ghosts().size() + 1);
    if (plan.to_send.empty()) return;
    const DeviceBlocks sent = listed_rows(site, {right}, halo_.sent_rows());
    lengths = site.downloaded(sent.starts);
    sent_entries_ = entries_of_parcels(plan.to_send, lengths);
    std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
    lengths.erase(lengths.begin());
    for (const std::int32_t column : site.downloaded(sent.columns))
      sent_columns.push_back(right.numbering.global(column));
  });
  exchange_parcels(comm, lengths, plan.to_send, starts, plan.to_receive);
  agree(comm, [&] {
    std::int64_t before = 0;
    for (std::int64_t& start : starts) before += std::exchange(start, before);
    received_entries_ = entries_of_parcels(plan.to_receive, starts);
    named.resize(starts.back());
  });
  exchange_parcels(comm, sent_columns, sent_entries_, named, received_entries_);
  agree(comm, [&] {
    const HostLists lists = site.runtime.host_lists();
    const Range own = right.cols.of(comm.rank());
    std::vector<std::int32_t> columns(named.size());
    named.insert(named.end(), right.numbering.ghosts().begin(), right.numbering.ghosts().end());
    numbering_ = LocalNumbering(lists, own, named);
    named.resize(columns.size());
    to_local(lists, numbering_, own, right.cols.total(), named, columns);
    ghost_starts_ = site.uploaded(starts);
    ghost_columns_ = site.uploaded(columns);
    DevicePattern renumbered = right;
    renumber(site, renumbered, numbering_);
    if (renumbered.columns.data() != right.columns.data()) renumbered_ = renumbered.columns;
  });
}

RowsWithGhosts RowHalo::pattern(const DevicePattern& right) const {
  return {halo_.numbers(),
          {right.starts.data(), (renumbered_.size() > 0 ? renumbered_ : right.columns).data()},
          {ghost_starts_.data(), ghost_columns_.data()}};
}

RowsWithGhosts RowHalo::rows(const SetupSite& site, const DeviceBlocks& right,
                             SharedList<const double>& fetched) const {
  std::vector<double> sent;
  std::vector<double> received;
  agree(site.comm, [&] {
    received.resize(ghost_columns_.size() * right.block_values());
    if (!sent_entries_.empty())
      sent = site.downloaded(listed_rows(site, right, halo_.sent_rows()).values);
  });
  exchange_parcels(site.comm, sent, sent_entries_, received, received_entries_,
                   right.block_values());
  agree(site.comm, [&] { fetched = site.uploaded(received); });
  const auto [numbers, own, ghosts] = pattern(right);
  return {numbers,
          {own.starts, own.columns, right.values.data(), right.height, right.width},
          {ghosts.starts, ghosts.columns, fetched.data(), right.height, right.width}};
}

}  // namespace foxgrid::detail
