// Aggregates that need no smoothing, for a scalar matrix.
//
// Every node but a root is tied to its aggregate by its heaviest link. So however far the weights
// range, an aggregate never joins two stiff clusters through a soft node.
#pragma once

#include "precond/amg/aggregation.hpp"

namespace foxgrid::detail {

// Collective. The result borrows the level's halo, and has no strong links.
Aggregates leader_trees(const SetupSite& site, const LevelMatrix& level,
                        const SharedList<const double>& mode);

}  // namespace foxgrid::detail
