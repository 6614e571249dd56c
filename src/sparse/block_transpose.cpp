#include "kernels/primitives/host_lists.hpp"
#include "sparse/device_blocks.hpp"

namespace foxgrid::detail {
namespace {

struct BlockPlace {
  std::int64_t row;
  std::int64_t col;
};

// Collective. The entries that other ranks have in this one's columns, by rows. The result's
// numbering is that of those rows.
BlockMatrix entries_from_others(const SetupSite& site, const DeviceBlocks& a) {
  const Communicator& comm = site.comm;
  const Range own_rows = a.rows.of(comm.rank());
  Mail<BlockPlace> places;
  Mail<double> values;
  agree(comm, [&] {
    const SharedList<const std::int32_t> listed = rows_that_need_ghosts(site, a);
    if (listed.size() == 0) return;
    const DeviceBlocks boundary = listed_rows(site, a, listed);
    const std::vector<std::int32_t> rows = site.downloaded(listed);
    const std::vector<std::int64_t> starts = site.downloaded(boundary.starts);
    const std::vector<std::int32_t> columns = site.downloaded(boundary.columns);
    const std::vector<double> blocks = site.downloaded(boundary.values);
    std::vector<BlockPlace> leaving;  // with an entry's number for its column
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::int64_t e = starts[i]; e < starts[i + 1]; ++e) {
        if (!a.numbering.owns(columns[e])) leaving.push_back({own_rows.first + rows[i], e});
      }
    }
    const auto column = [&](const BlockPlace& of) { return a.numbering.global(columns[of.col]); };
    places = address(std::span<const BlockPlace>(leaving), comm.size(),
                     [&](const BlockPlace& place) { return a.cols.owner(column(place)); });
    for (const Parcel& parcel : places.parcels) {
      for (std::int64_t i = parcel.items.first; i < parcel.items.last; ++i) {
        BlockPlace& place = places.items[i];
        const double* block = blocks.data() + place.col * a.block_values();
        values.items.insert(values.items.end(), block, block + a.block_values());
        place.col = column(place);
      }
      values.close_parcel(parcel.rank);
    }
  });
  const std::vector<BlockPlace> arrived = deliver(comm, std::move(places)).items;
  BlockMatrix others{{}, {}, a.height, a.width};
  others.values = deliver(comm, std::move(values)).items;
  agree(comm, [&] {
    std::vector<std::int64_t> rows;
    for (const BlockPlace& place : arrived) {
      if (rows.empty() || rows.back() != place.row) {
        rows.push_back(place.row);
        others.starts.push_back(others.starts.back());
      }
      ++others.starts.back();
      others.columns.push_back(a.numbering.local(place.col));
    }
    others.numbering = LocalNumbering(site.runtime.host_lists(), own_rows, rows);
  });
  return others;
}

}  // namespace

DeviceBlocks transposed(const SetupSite& site, const DeviceBlocks& a) {
  const BlockMatrix arrived = entries_from_others(site, a);
  const DeviceBlocks others = on_site(site, arrived);
  DeviceBlocks t{{a.cols, a.rows}, a.width, a.height};
  agree(site.comm, [&] {
    t.numbering = others.numbering;
    const RowsWithGhosts rows{t.numbering.numbers(), a.view(), others.view()};
    const LocalNumbers own = a.numbering.numbers();
    const std::int64_t bytes = 4 * a.columns.span().bytes();
    const auto starts = site.zeros<std::int64_t>(own.own + 1);
    const auto turns = site.make<std::int32_t>(a.columns.size() + others.columns.size());
    DealToColumns deal{rows, own, starts.data(), turns.data(), nullptr};
    site.each(rows.numbers.count(), deal, bytes);
    const auto keys = site.make<std::int64_t>(site.counts_to_starts(starts));
    deal.keys = keys.data();
    site.each(rows.numbers.count(), deal, bytes);
    const auto columns = site.make<std::int32_t>(keys.size());
    const auto values = site.make<double>(keys.size() * t.block_values());
    t.starts = starts;
    t.columns = columns;
    t.values = values;
    site.each(own.own,
              FillTransposedRow{rows, starts.data(), keys.data(), columns.data(), values.data()},
              t.bytes());
  });
  return t;
}

}  // namespace foxgrid::detail
