// How a communicator's ranks lie on the nodes.
#pragma once

#include "mpi/communicator.hpp"

namespace foxgrid::detail {

// Collective the first time, after which the communicator keeps the answer. How many consecutive
// ranks share the first node: all of them in a job on one node, and 1 if they are dealt in turn.
int ranks_per_node(const Communicator& comm);

// Gives the answer beforehand, so that a test on one node can take the paths of several.
void assume_ranks_per_node(const Communicator& comm, int ranks);

}  // namespace foxgrid::detail
