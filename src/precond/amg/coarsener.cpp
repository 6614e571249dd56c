#include "precond/amg/coarsener.hpp"

namespace foxgrid::detail {

template <class Coarsen>
Transfer Coarsener::plan(const DeviceBlocks& a, const Coarsen& coarsen) {
  const auto limit = [&](std::int64_t multiple) {
    constexpr std::int64_t negligible = 100'000;
    return traits_->is_network ? INT64_MAX : multiple * fine_values_ + negligible;
  };
  for (;; traits_->is_network = true) {
    const std::optional<Coarsening> made = coarsen();
    if (!made) return {};
    std::optional<GalerkinProduct> product =
        GalerkinProduct::plan(site_, made->restrictor, a, made->prolongator, limit(16));
    if (!product) continue;
    const std::int64_t blocks = site_.comm.reduced(product->pattern().columns.size(), MPI_SUM);
    if (blocks * modes_.count * modes_.count > limit(modes_.count == 1 ? 2 : 4)) continue;
    modes_ = made->modes;
    traits_->is_finest = false;
    return {std::make_shared<const GalerkinProduct>(std::move(*product)), made->overcorrection};
  }
}

Transfer Coarsener::symmetric(const DeviceBlocks& a,
                              const SharedList<const double>& inverse_diagonal, double largest) {
  const LevelMatrix level(site_, a, inverse_diagonal);
  if (!traits_) traits_ = find_traits(site_, level, modes_);
  return plan(a, [&] { return coarsen_symmetric(site_, level, largest, modes_, *traits_); });
}

Transfer Coarsener::nonsymmetric(const DeviceBlocks& a, const BlockMatrix& on_host,
                                 const SharedList<const double>& inverse_diagonal) {
  const Mirrored both = mirrored(site_.runtime, on_host);
  const LevelMatrix level(site_, on_site(site_, both.filled ? *both.filled : on_host),
                          inverse_diagonal);
  const DeviceBlocks transpose = on_site(site_, both.transpose);
  if (!traits_) traits_ = GraphTraits{};
  return plan(a, [&] { return coarsen_nonsymmetric(site_, level, transpose, modes_, *traits_); });
}

}  // namespace foxgrid::detail
