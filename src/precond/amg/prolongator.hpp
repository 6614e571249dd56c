#pragma once

#include <optional>

#include "precond/amg/graph_traits.hpp"

namespace foxgrid::detail {

struct Coarsening {
  DeviceBlocks prolongator;
  DeviceBlocks restrictor;
  Modes modes;                // of the next level
  double overcorrection = 1;  // by which the cycle multiplies what the next level gives
};

// These are collective, and return nothing if the matrix does not coarsen.

// Smoothed aggregation's P = (I - w D^-1 A) T, and its transpose. `largest` is about the largest
// eigenvalue of D^-1 A, and the finest level has the depth 0.
std::optional<Coarsening> coarsen_symmetric(const SetupSite& site, const LevelMatrix& level,
                                            double largest, Modes modes, GraphTraits traits,
                                            int depth);

// R is smoothed by A's transpose, so it leans upwind as P leans downwind. That has the pattern of
// the level's matrix.
std::optional<Coarsening> coarsen_nonsymmetric(const SetupSite& site, const LevelMatrix& level,
                                               const DeviceBlocks& transpose, const Modes& modes,
                                               GraphTraits traits);

}  // namespace foxgrid::detail
