// How the launcher has placed the job's ranks. All of it is about MPI_COMM_WORLD.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "foxgrid/context.hpp"

namespace foxgrid::cli {

struct Spread {
  double least = 0;
  double mean = 0;
  double most = 0;
};

// Collective. One for each of a rank's values.
std::vector<Spread> spreads_over_ranks(std::span<const double> values);

struct Placement {
  int nodes = 0;
  std::int64_t cores = 0;       // that some rank may run on, over all nodes
  bool exclusive = false;       // no two ranks may run on the same core
  bool oversubscribed = false;  // some rank has more threads than its share of cores
  Spread cores_per_rank;
  // On rank 0: the cores of each rank on its node, such as "0-3,8".
  std::vector<std::string> first_node;
};

// Collective.
Placement find_placement(const Context& context);

}  // namespace foxgrid::cli
