#include "precond/amg/coarsener.hpp"

namespace foxgrid::detail {

Coarsener::Coarsener(const SetupSite& site, const DeviceBlocks& finest, Modes modes)
    : site_(site), modes_(std::move(modes)) {
  constexpr std::int64_t negligible = 100'000;
  const std::int64_t blocks = site.comm.reduced(finest.columns.size(), MPI_SUM);
  most_terms_ = 16 * blocks + negligible;
  values_left_ = (modes_.count == 1 ? 2 : 4) * blocks * finest.block_values() + negligible;
}

template <class Coarsen>
Transfer Coarsener::plan(const DeviceBlocks& a, const Coarsen& coarsen) {
  for (;; traits_->is_network = true) {
    const bool is_smoothed = !traits_->is_network;
    const std::optional<Coarsening> made = coarsen();
    if (!made) return {};
    std::optional<GalerkinProduct> product = GalerkinProduct::plan(
        site_, made->restrictor, a, made->prolongator, is_smoothed ? most_terms_ : INT64_MAX);
    if (!product) continue;
    const std::int64_t values = site_.comm.reduced(product->pattern().columns.size(), MPI_SUM) *
                                modes_.count * modes_.count;
    if (is_smoothed && values > values_left_) continue;
    values_left_ -= values;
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
