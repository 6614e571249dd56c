#include "precond/amg/prolongator.hpp"

#include <algorithm>

#include "precond/amg/leader_trees.hpp"
#include "precond/amg/mode_relaxation.hpp"

namespace foxgrid::detail {
namespace {

bool coarsens(const DeviceBlocks& a, const Aggregates& aggregates, const Modes& modes) {
  const std::int64_t coarse_rows = aggregates.roots.total() * modes.count;
  return coarse_rows > 0 && 4 * coarse_rows <= 3 * a.rows.total() * a.height;
}

ScalarStrength strength_for(GraphTraits traits, bool wants_large_aggregates) {
  ScalarStrength strength{.cancels = traits.has_stretched_elements};
  if (wants_large_aggregates) strength.least_share = 1.0 / 16;
  // Without smoothing, an aggregate must move as one, so only the heaviest links may join it.
  if (traits.is_network) strength.least_share = 0.6;
  return strength;
}

// Makes (I - damping D^-1 A) T for any A with the level's pattern. It borrows the level and the
// aggregates. All calls are collective.
class ProlongatorSmoother {
 public:
  ProlongatorSmoother(const SetupSite& site, const LevelMatrix& level, const Aggregates& aggregates,
                      const Modes& modes)
      : site_(site),
        level_(level),
        aggregates_(aggregates),
        t_(site, level, aggregates, modes),
        most_links_(std::max<std::int64_t>(
            256, 16 * site.comm.reduced(level.a.columns.size(), MPI_SUM) / level.a.rows.total())) {
    if (is_scalar()) {
      t_.coarse_modes.fill(site);
      smoothed_ = with_ghosts(site, level.halo, modes.values);
      return;
    }
    t_.inverse_factors.fill(site);
    agree(site.comm, [&] { smoothed_ = {site, level.halo, t_.cut.block_values()}; });
    site.each(level.a.local_rows(),
              OrthonormalizeModes{modes.values.data(), t_.cut.height, modes.count,
                                  t_.column_at.data(), t_.inverse_factors.data(), smoothed_.data()},
              t_.cut.bytes() * modes.count);
    smoothed_.fill(site);
  }

  [[nodiscard]] Modes coarse_modes() const { return {t_.cut.width, t_.coarse_modes.own()}; }

  [[nodiscard]] DeviceBlocks smooth(const DeviceBlocks& a, double damping) const {
    const Smoothing smoothing{a.view(), level_.inverse_diagonal.data(), t_.column_at.data(),
                              damping, most_links_};
    DeviceBlocks p;
    agree(site_.comm, [&] {
      p = t_.cut;
      const auto lists = site_.make<std::int32_t>(a.columns.size());
      const auto counts = site_.make<std::int64_t>(a.local_rows() + 1);
      if (is_scalar()) {
        const auto values = site_.make<double>(a.columns.size());
        site_.each(a.local_rows(),
                   SmoothScalar{smoothing, aggregates_.is_strong.data(), smoothed_.data(),
                                t_.coarse_modes.data(), lists.data(), values.data(), counts.data()},
                   a.bytes());
        pack_rows(site_,
                  {.starts = a.starts.data(),
                   .columns = lists.data(),
                   .values = values.data(),
                   .is_unsorted = true},
                  counts, p);
      } else {
        site_.each(a.local_rows(), ListReachedAggregates{smoothing, lists.data(), counts.data()},
                   a.bytes());
        pack_rows(site_, {.starts = a.starts.data(), .columns = lists.data(), .is_unsorted = true},
                  counts, p);
        const auto values = site_.make<double>(p.columns.size() * p.block_values());
        site_.each(a.local_rows(),
                   SmoothBlocks{smoothing, smoothed_.data(), p.view(), values.data()}, a.bytes());
        p.values = values;
      }
      drop_unused_ghosts(site_, p);
    });
    return p;
  }

 private:
  [[nodiscard]] bool is_scalar() const { return t_.cut.block_values() == 1; }

  const SetupSite& site_;
  const LevelMatrix& level_;
  const Aggregates& aggregates_;
  Tentative t_;
  std::int64_t most_links_;
  HaloList<double> smoothed_;  // each node's block of T, or for a scalar matrix the mode itself
};

}  // namespace

std::optional<Coarsening> coarsen_symmetric(const SetupSite& site, const LevelMatrix& level,
                                            double largest, Modes modes, GraphTraits traits,
                                            int depth) {
  const bool is_finest = depth == 0;
  if (traits.has_scaled_rows) modes.values = relaxed_mode(site, level, largest, modes.values);
  const bool is_scalar = level.a.height == 1 && modes.count == 1;
  // The finest rows have few links, and would make small aggregates of only the strongest.
  ScalarStrength strength = strength_for(traits, is_finest);
  // Further down, stiff roots cost iterations on a mesh that is graded steeply.
  if (is_scalar && depth < 2) strength.mode = modes.values;
  // The unknowns of uneven nodes come one by one, and any link joins those of neighbouring nodes.
  if (modes.count > 1) strength.least_share = 0;
  const Aggregates aggregates = traits.is_network && is_scalar
                                    ? leader_trees(site, level, modes.values)
                                    : aggregate(site, level, strength);
  if (!coarsens(level.a, aggregates, modes)) return std::nullopt;
  const ProlongatorSmoother smoother(site, level, aggregates, modes);
  // Theory says 4/3. A scalar row would keep more entries with a longer step, but blocks do not.
  const double step = modes.count > 1 ? 1.55 : 4.0 / 3;
  const DeviceBlocks p = smoother.smooth(level.a, traits.is_network ? 0 : step / largest);
  // Smoothed aggregates have too much energy, so their correction falls short. Further down, a
  // second cycle makes up for that.
  return {{p, transposed(site, p), smoother.coarse_modes(),
           is_finest && !traits.is_network ? 1.15 : 1}};
}

std::optional<Coarsening> coarsen_nonsymmetric(const SetupSite& site, const LevelMatrix& level,
                                               const DeviceBlocks& transpose, const Modes& modes,
                                               GraphTraits traits) {
  // ILU copes with what large aggregates mix.
  const Aggregates aggregates = aggregate(site, level, strength_for(traits, true), &transpose);
  if (!coarsens(level.a, aggregates, modes)) return std::nullopt;
  const ProlongatorSmoother smoother(site, level, aggregates, modes);
  // About 4/3 over the largest eigenvalue of D^-1 A, which on a mesh lies between 1.4 and 2.
  const double damping = traits.is_network ? 0 : 0.8;
  return {{smoother.smooth(level.a, damping), transposed(site, smoother.smooth(transpose, damping)),
           smoother.coarse_modes()}};
}

}  // namespace foxgrid::detail
