#pragma once

#include "precond/amg/tentative.hpp"

namespace foxgrid::detail {

// What the finest level of a scalar matrix with a positive diagonal shows, for the levels below it.
struct GraphTraits {
  // Many rows sum to less than zero, which diffusion's never do until they are scaled. A constant
  // is then far from the smooth mode.
  bool has_scaled_rows = false;
  // Most rows have a positive link that rivals their negative ones. Obtuse elements give few.
  bool has_stretched_elements = false;
  // Its neighbourhoods hardly overlap, so smoothing would fill the levels. Many hubs suggest that,
  // and the coarsening then shows whether it is so.
  bool is_network = false;
};

// Both are collective.
GraphTraits find_traits(const SetupSite& site, const LevelMatrix& level, const Modes& modes);
// Whether large aggregates would leave at most a quarter of the links. It costs much of a set-up.
bool merges_links_as_a_mesh(const SetupSite& site, const LevelMatrix& level, const Modes& modes);

}  // namespace foxgrid::detail
