#include "precond/amg/tentative.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {
namespace {

// Leaves each aggregate near its root, in whole leaves of rows. A level too small to keep all ranks
// busy is gathered onto every second one, or every fourth, and so on.
RowPartition coarse_partition(const RowPartition& roots, int size, int ranks) {
  constexpr std::int64_t rows_worth_a_rank = 1000;
  const std::int64_t rows = roots.total() * size;
  int group = 1;
  while (group < ranks && rows / ceil_div(ranks, group) < rows_worth_a_rank) group *= 2;
  const std::int64_t unit = std::lcm(leaf_length_for(rows), std::int64_t{size}) / size;
  std::vector<std::int64_t> starts{0};
  for (int rank = 1; rank <= ranks; ++rank) {
    const auto leader = static_cast<int>(round_up(rank, group));
    const std::int64_t start =
        leader < ranks ? (roots.of(leader).first + unit / 2) / unit * unit : roots.total();
    starts.push_back(std::min(start, roots.total()));
  }
  return RowPartition(std::move(starts));
}

// Gives each aggregate in a list its local number, and returns that numbering.
LocalNumbering number_locally(const SetupSite& site, const SharedList<std::int64_t>& aggregates,
                              Range own, std::int32_t* columns) {
  const auto flags = site.make<std::uint8_t>(aggregates.size());
  const auto others = site.make<std::int64_t>(aggregates.size());
  site.each(aggregates.size(), FlagOthersAggregates{aggregates.data(), own, flags.data()});
  site.copy(aggregates, others.data());
  LocalNumbering numbering(site.runtime.host_lists(), own,
                           site.downloaded(site.keep_flagged(others, flags.data())));
  const SharedList<const std::int64_t> ghosts = site.borrowed(numbering.ghosts());
  site.each(aggregates.size(), NumberAggregatesLocally{aggregates.data(), own, ghosts.data(),
                                                       numbering.numbers(), columns});
  return numbering;
}

}  // namespace

Tentative::Tentative(const SetupSite& site, const LevelMatrix& level, const Aggregates& aggregates,
                     const Modes& modes)
    : cut{{level.a.rows, coarse_partition(aggregates.roots, modes.count, site.comm.size())},
          level.a.height,
          modes.count} {
  const Communicator& comm = site.comm;
  const std::int64_t nodes = level.a.local_rows();
  agree(comm, [&] {
    column_at = {site, level.halo};
    cut.numbering = number_locally(site, aggregates.of_node.all(), cut.cols.of(comm.rank()),
                                   column_at.all().data());
    const auto counts = site.make<std::int64_t>(nodes + 1);
    site.each(nodes, CountMembers{column_at.data(), counts.data()});
    pack_rows(site, {nullptr, column_at.data(), modes.values.data()}, counts, cut);
  });
  members = transposed(site, cut);
  of_coarse.emplace(site, cut.cols, cut.numbering);
  agree(comm, [&] {
    const std::int64_t size = std::int64_t{modes.count} * modes.count;
    inverse_factors = {site, *of_coarse, size};
    coarse_modes = {site, *of_coarse, size};
    const auto scratch = site.make<double>(members.local_rows() * size);
    site.each(
        members.local_rows(),
        FactorModes{members.view(), scratch.data(), inverse_factors.data(), coarse_modes.data()},
        members.bytes() * modes.count);
  });
}

}  // namespace foxgrid::detail
