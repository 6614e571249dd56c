#include "sparse/node_blocks.hpp"

#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {

template <class T>
NodeBlocks::NodeBlocks(const SetupSite& site, const DeviceRows<T>& a, int block, bool drops_zeros)
    : block_(block), drops_zeros_(drops_zeros) {
  const Communicator& comm = site.comm;
  const RowPartition nodes = nodes_of(a.rows, block, comm.size());
  const Range own = nodes.of(comm.rank());
  agree(comm, [&] {
    DeviceBlocks made{{nodes, nodes}};
    std::vector<std::int64_t> ghost_nodes = a.numbering.ghosts();
    for (std::int64_t& ghost : ghost_nodes) ghost /= block;
    made.numbering = LocalNumbering(site.runtime.host_lists(), own, ghost_nodes);

    const LocalNumbers singles = a.numbering.numbers();
    places_ = site.make<PlaceInNode>(singles.end() - singles.first());
    PlaceInNode* const places = places_.data() - singles.first();
    site.each(own.size(), PlaceUnknowns{block, places});
    std::vector<PlaceInNode> ghosts;
    for (const std::int64_t ghost : a.numbering.ghosts())
      ghosts.push_back(
          {made.numbering.local(ghost / block), static_cast<std::int32_t>(ghost % block)});
    site.upload(std::span(ghosts).first(singles.lower), places + singles.first_lower);
    site.upload(std::span(ghosts).subspan(singles.lower), places + singles.first_higher);

    const auto lists = site.make<std::int32_t>(a.columns.size());
    const auto counts = site.make<std::int64_t>(own.size() + 1);
    site.each(own.size(), ListLinkedNodes<T>{view(a), lists.data(), counts.data()},
              a.columns.span().bytes());
    pack_rows(site, {.starts = a.starts.data(), .columns = lists.data(), .stride = block}, counts,
              made);
    pattern_ = made;
  });
}

template <class T>
RowsOfNodes<T> NodeBlocks::view(const DeviceRows<T>& a) const {
  return {a.starts.data(), a.columns.data(),
          a.values.data(), places_.data() - a.numbering.numbers().first(),
          block_,          drops_zeros_};
}

template <class T>
DeviceBlocks NodeBlocks::of(const SetupSite& site, const DeviceRows<T>& a, double factor) const {
  DeviceBlocks blocks;
  agree(site.comm, [&] {
    blocks = {pattern_, block_, block_};
    const auto values = site.make<double>(pattern_.columns.size() * blocks.block_values());
    blocks.values = values;
    site.each(blocks.local_rows(), FillBlocks<T>{view(a), factor, pattern_.graph(), values.data()},
              blocks.bytes());
  });
  return blocks;
}

template <class T>
SharedList<const T> single_values(const SetupSite& site, const DeviceBlocks& a) {
  if constexpr (std::is_same_v<T, double>) {
    if (a.height == 1) return a.values;
  }
  SharedList<T> values;
  agree(site.comm, [&] {
    if (a.height == 1) {
      values = site.scaled<T>(a.values, 1);
    } else {
      values = site.make<T>(a.values.size());
      site.each(a.local_rows(), SplitValues<T>{a.view(), values.data()}, a.bytes());
    }
  });
  return values;
}

template <class T>
DeviceRows<T> single_rows(const SetupSite& site, const DeviceBlocks& a) {
  const Communicator& comm = site.comm;
  if (a.block_values() == 1) return {a, single_values<T>(site, a)};
  DevicePattern single{rows_of(a.rows, a.height, comm.size()),
                       rows_of(a.cols, a.width, comm.size())};
  agree(comm, [&] {
    std::vector<std::int64_t> ghosts;
    for (const std::int64_t node : a.numbering.ghosts()) {
      for (int j = 0; j < a.width; ++j) ghosts.push_back(node * a.width + j);
    }
    single.numbering =
        LocalNumbering(site.runtime.host_lists(), single.cols.of(comm.rank()), ghosts);
    const auto starts = site.zeros<std::int64_t>(a.local_rows() * a.height + 1);
    const auto columns = site.make<std::int32_t>(a.values.size());
    site.each(a.local_rows(),
              SplitPattern{a.view(), a.numbering.numbers(), single.numbering.numbers(),
                           starts.data(), columns.data()},
              columns.span().bytes());
    single.starts = starts;
    single.columns = columns;
  });
  return {std::move(single), single_values<T>(site, a)};
}

template NodeBlocks::NodeBlocks(const SetupSite&, const DeviceRows<float>&, int, bool);
template NodeBlocks::NodeBlocks(const SetupSite&, const DeviceRows<double>&, int, bool);
template DeviceBlocks NodeBlocks::of(const SetupSite&, const DeviceRows<float>&, double) const;
template DeviceBlocks NodeBlocks::of(const SetupSite&, const DeviceRows<double>&, double) const;
template DeviceRows<float> single_rows(const SetupSite&, const DeviceBlocks&);
template DeviceRows<double> single_rows(const SetupSite&, const DeviceBlocks&);
template SharedList<const float> single_values(const SetupSite&, const DeviceBlocks&);
template SharedList<const double> single_values(const SetupSite&, const DeviceBlocks&);

}  // namespace foxgrid::detail
