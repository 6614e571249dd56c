// What is known of the mesh behind a matrix: the unknowns of a node, its place, and the motions
// that cost no energy.
#pragma once

#include <vector>

#include "foxgrid/solver.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

using HostColumns = std::vector<std::vector<double>>;

struct Nodes {
  int block = 1;
  HostColumns axes = {};   // by the nodes whose first rows this rank has; empty if not known
  HostColumns modes = {};  // by this rank's rows; empty for one constant for each unknown of a node
};

// Collective. Refuses what does not fit a system with these rows. The block is 0 if it was not
// given and does not follow.
Nodes given_nodes(const Communicator& comm, const Split& rows, int block,
                  const Structure& structure);

// Collective. The largest usual size of a node whose rows nearly always join the same nodes.
template <class T>
int detect_block(const Runtime& runtime, const RowMatrix<T>& a);

}  // namespace foxgrid::detail
