#include "precond/amg/coarsener.hpp"

#include <algorithm>

namespace foxgrid::detail {

Coarsener::Coarsener(const SetupSite& site, const DeviceBlocks& finest, Modes modes)
    : site_(site), modes_(std::move(modes)) {
  constexpr std::int64_t negligible = 100'000;
  finest_blocks_ = site.comm.reduced(finest.columns.size(), MPI_SUM);
  most_terms_ = 16 * finest_blocks_ + negligible;
  values_left_ = (modes_.count == 1 ? 2 : 4) * finest_blocks_ * finest.block_values() + negligible;
}

template <class Coarsen>
NextLevel Coarsener::plan(const DeviceBlocks& a, const LevelMatrix& level, std::int64_t most_blocks,
                          const Coarsen& coarsen) {
  for (bool may_be_mesh = depth_ == 0;; may_be_mesh = false) {
    const std::optional<Coarsening> made = coarsen();
    if (!made) return {};
    const auto product =
        std::make_shared<GalerkinProduct>(site_, made->restrictor, a, made->prolongator);
    const std::int64_t block_values = std::int64_t{modes_.count} * modes_.count;
    const ProductLimits limits{most_terms_, std::min(most_blocks, values_left_ / block_values)};
    // The rows of a network lie all over the memory, and only a planned product fetches them early.
    const std::optional<DeviceBlocks> next =
        traits_.is_network ? product->of(site_, a) : product->first_of(site_, a, limits);
    const std::int64_t blocks = next ? site_.comm.reduced(next->columns.size(), MPI_SUM) : 0;
    // Even these small aggregates merge half of a mesh's links, so many networks need no test.
    const bool is_mesh = traits_.is_network && may_be_mesh && 5 * blocks < 3 * finest_blocks_ &&
                         merges_links_as_a_mesh(site_, level, modes_);
    if (!next || is_mesh) {
      traits_.is_network = !is_mesh;
      continue;
    }
    values_left_ -= blocks * block_values;
    modes_ = made->modes;
    ++depth_;
    return {{product, made->overcorrection}, *next};
  }
}

NextLevel Coarsener::symmetric(const DeviceBlocks& a,
                               const SharedList<const double>& inverse_diagonal, double largest) {
  const LevelMatrix level(site_, a, inverse_diagonal);
  if (depth_ == 0) traits_ = find_traits(site_, level, modes_);
  // No mesh has a second level that is larger than its first.
  const std::int64_t most_blocks = depth_ == 0 && modes_.count == 1 ? finest_blocks_ : INT64_MAX;
  return plan(a, level, most_blocks,
              [&] { return coarsen_symmetric(site_, level, largest, modes_, traits_, depth_); });
}

NextLevel Coarsener::nonsymmetric(const DeviceBlocks& a, const BlockMatrix& on_host,
                                  const SharedList<const double>& inverse_diagonal) {
  const Mirrored both = mirrored(site_.runtime, on_host);
  const LevelMatrix level(site_, on_site(site_, both.filled ? *both.filled : on_host),
                          inverse_diagonal);
  const DeviceBlocks transpose = on_site(site_, both.transpose);
  return plan(a, level, INT64_MAX,
              [&] { return coarsen_nonsymmetric(site_, level, transpose, modes_, traits_); });
}

}  // namespace foxgrid::detail
