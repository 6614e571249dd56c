// What is known of the mesh behind a matrix: the unknowns of a node, its place, and the motions
// that cost no energy.
#pragma once

#include <span>
#include <string_view>

#include "foxgrid/solver.hpp"
#include "setup/rigid_body_modes.hpp"
#include "setup/system_matrix.hpp"

namespace foxgrid::detail {

// Runs of equally many rows, whether or not those are the mesh's nodes. Checkpoints of version 1
// know no others.
struct EvenNodes {
  int block = 1;
  HostColumns axes = {};  // by the nodes whose first rows this rank has; empty if not known
};

struct Nodes {
  int block = 1;
  EvenNodes even = {};
  HostColumns modes = {};  // by this rank's rows; empty for one constant for each unknown of a node
  Unknowns unknowns = {};  // as far as they are known
  int usual_run = 1;       // the size of a node, if the block is 1 because they are uneven
};

// All of these are collective.

// Refuses bad numbers of dimensions and modes.
void check_counts(const Communicator& comm, const Structure& structure);
// How the ranks gave the rows of some columns. Refuses NaN and Inf.
RowPartition partition_of_given(const Communicator& comm, std::span<const double> values,
                                int columns, std::string_view what);

// Refuses what does not fit the matrix. The block is 0 if it was not given and does not follow.
template <class T>
Nodes given_nodes(const Runtime& runtime, const SystemMatrix<T>& a, int block,
                  const Structure& structure);

// For a block that is still 0. Uneven nodes are only of use for their modes.
template <class T>
void complete_nodes(const Runtime& runtime, const RowMatrix<T>& a, bool wants_modes, Nodes& nodes);

}  // namespace foxgrid::detail
