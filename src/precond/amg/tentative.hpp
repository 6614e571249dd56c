#pragma once

#include <optional>

#include "precond/amg/aggregation.hpp"

namespace foxgrid::detail {

// The vectors that a level's matrix nearly annihilates, which the next level must represent.
struct Modes {
  int count = 1;
  SharedList<const double> values = {};  // `count` for each of the rank's single rows
};

// The tentative prolongator T: the modes, cut into the aggregates and made orthonormal in each. Its
// lists borrow its halo, so it stays where it is made.
struct Tentative {
  // Collective.
  Tentative(const SetupSite& site, const LevelMatrix& level, const Aggregates& aggregates,
            const Modes& modes);
  Tentative(const Tentative&) = delete;
  Tentative& operator=(const Tentative&) = delete;

  // Each node's rows of the modes, in its aggregate's column. Its ghosts are also the aggregates of
  // the level's ghosts.
  DeviceBlocks cut;
  DeviceBlocks members;              // the transpose of that
  HaloList<std::int32_t> column_at;  // of each node and ghost
  std::optional<DeviceHalo> of_coarse;
  HaloList<double> inverse_factors;  // of each aggregate, by which its cut gives T
  HaloList<double> coarse_modes;
};

}  // namespace foxgrid::detail
