#include "precond/amg/graph_traits.hpp"

#include <array>

#include "sparse/galerkin_product.hpp"

namespace foxgrid::detail {

GraphTraits find_traits(const SetupSite& site, const LevelMatrix& level, const Modes& modes) {
  constexpr std::int64_t samples = 2000;
  const Communicator& comm = site.comm;
  const DeviceBlocks& a = level.a;
  if (a.height > 1 || modes.count > 1) return {};
  const std::int64_t rows = a.rows.total();
  const std::int64_t links = comm.reduced(a.columns.size(), MPI_SUM);
  RowKinds own;
  agree(comm, [&] {
    const auto kinds = site.zeros<RowKinds>(1);
    const std::uint64_t one_in = std::max<std::int64_t>(1, rows / samples);
    site.each(a.local_rows(), SurveyRows{a.view(), a.rows.of(comm.rank()).first,
                                         UINT64_MAX / one_in, 4 * links / rows, kinds.data()});
    own = site.read(kinds);
  });
  std::array all{own.hubs, own.linked, own.with_negative_sum, own.stretched};
  comm.reduce(std::span<std::int64_t>(all), MPI_SUM);
  const auto [hubs, linked, with_negative_sum, stretched] = all;
  return {.has_scaled_rows = 10 * with_negative_sum > linked,
          .has_stretched_elements = 2 * stretched > linked,
          .is_network = 1000 * hubs >= rows};
}

bool merges_links_as_a_mesh(const SetupSite& site, const LevelMatrix& level, const Modes& modes) {
  const Tentative t(site, level, aggregate(site, level, {.least_share = 1.0 / 16}), modes);
  const auto merged = GalerkinProduct(site, t.members, level.a, t.cut).of(site, level.a);
  return site.comm.reduced(4 * merged->columns.size() - level.a.columns.size(), MPI_SUM) <= 0;
}

}  // namespace foxgrid::detail
