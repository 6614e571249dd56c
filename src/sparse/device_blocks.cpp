#include "sparse/device_blocks.hpp"

#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {

template <class T>
DeviceRows<T> on_site(const SetupSite& site, const RowMatrix<T>& a) {
  DeviceRows<T> rows;
  agree(site.comm, [&] {
    rows = {{a.partition, a.column_partition, a.numbering, site.borrowed(a.starts),
             site.borrowed(a.columns)},
            site.borrowed(a.values)};
  });
  return rows;
}

DeviceBlocks on_site(const SetupSite& site, const BlockMatrix& a) {
  DeviceBlocks blocks;
  agree(site.comm, [&] {
    blocks = {{a.rows, a.cols, a.numbering, site.borrowed(a.starts), site.borrowed(a.columns)},
              a.height,
              a.width,
              site.borrowed(a.values)};
  });
  return blocks;
}

BlockMatrix on_host(const SetupSite& site, const DeviceBlocks& a) {
  BlockMatrix blocks{a.rows, a.cols, a.height, a.width};
  agree(site.comm, [&] {
    blocks.numbering = a.numbering;
    blocks.starts = site.downloaded(a.starts);
    blocks.columns = site.downloaded(a.columns);
    blocks.values = site.downloaded(a.values);
  });
  return blocks;
}

void pack_rows(const SetupSite& site, LooseRows from, const SharedList<std::int64_t>& counts,
               DeviceBlocks& to) {
  const std::int64_t entries = site.counts_to_starts(counts);
  const std::int64_t block_values = from.values != nullptr ? to.block_values() : 0;
  const auto columns = site.make<std::int32_t>(entries);
  const auto values = site.make<double>(entries * block_values);
  to.starts = counts;
  to.columns = columns;
  to.values = values;
  site.each(to.local_rows(),
            PackRows{from.starts, from.stride, from.columns, from.values, block_values,
                     from.is_unsorted, counts.data(), columns.data(), values.data()},
            to.bytes());
}

DeviceBlocks listed_rows(const SetupSite& site, const DeviceBlocks& a,
                         const SharedList<const std::int32_t>& rows) {
  const auto firsts = site.make<std::int64_t>(rows.size());
  const auto counts = site.make<std::int64_t>(rows.size() + 1);
  site.each(rows.size(),
            MeasureListedRows{a.starts.data(), rows.data(), firsts.data(), counts.data()});
  DeviceBlocks some{{}, a.height, a.width};
  pack_rows(site, {firsts.data(), a.columns.data(), a.values.data()}, counts, some);
  return some;
}

SharedList<const std::int32_t> rows_that_need_ghosts(const SetupSite& site,
                                                     const DevicePattern& a) {
  if (a.numbering.ghosts().empty()) return {};
  const auto flags = site.make<std::uint8_t>(a.local_rows());
  site.each(a.local_rows(), FlagRowsWithGhosts{a.graph(), a.numbering.numbers(), flags.data()});
  return site.keep_flagged(site.counted_up(a.local_rows()), flags.data());
}

void renumber(const SetupSite& site, DevicePattern& a, const LocalNumbering& numbering) {
  if (numbering.ghosts() == a.numbering.ghosts()) return;
  std::vector<std::int32_t> of_ghosts;
  for (const std::int64_t ghost : a.numbering.ghosts()) of_ghosts.push_back(numbering.local(ghost));
  const SharedList<const std::int32_t> table = site.borrowed(of_ghosts);
  const auto columns = site.make<std::int32_t>(a.columns.size());
  site.each(columns.size(),
            RenumberGhosts{a.numbering.numbers(), table.data(), a.columns.data(), columns.data()});
  a.columns = columns;
  a.numbering = numbering;
}

void drop_unused_ghosts(const SetupSite& site, DevicePattern& a) {
  const std::vector<std::int64_t>& ghosts = a.numbering.ghosts();
  if (ghosts.empty()) return;
  const auto counts = site.zeros<std::int64_t>(std::ssize(ghosts));
  site.each(a.local_rows(), CountUsesOfGhosts{a.graph(), a.numbering.numbers(), counts.data()});
  const std::vector<std::int64_t> uses = site.downloaded(counts);
  std::vector<std::int64_t> used;
  for (std::size_t g = 0; g < ghosts.size(); ++g) {
    if (uses[g] > 0) used.push_back(ghosts[g]);
  }
  renumber(site, a, LocalNumbering(site.runtime.host_lists(), a.cols.of(site.comm.rank()), used));
}

template DeviceRows<float> on_site(const SetupSite&, const RowMatrix<float>&);
template DeviceRows<double> on_site(const SetupSite&, const RowMatrix<double>&);

}  // namespace foxgrid::detail
