// What is known of the mesh behind a matrix: the unknowns of a node, its place, and the motions
// that cost no energy.
#pragma once

#include <vector>

#include "foxgrid/solver.hpp"
#include "precond/matrix_preconditioner.hpp"
#include "sparse/owned_rows.hpp"

namespace foxgrid::detail {

struct Nodes {
  int block = 1;
  HostColumns axes = {};   // by the nodes whose first rows this rank has; empty if not known
  HostColumns modes = {};  // by this rank's rows; empty for one constant for each unknown of a node
};

// A structure that was given for the rows that the ranks list, in the order of the global numbers.
class RenumberedStructure {
 public:
  // Collective. Without a list it is the same. It borrows the supports.
  RenumberedStructure(const Communicator& comm, const Structure& given, const OwnedRows* owned);
  RenumberedStructure(const RenumberedStructure&) = delete;
  RenumberedStructure& operator=(const RenumberedStructure&) = delete;
  ~RenumberedStructure() = default;

  [[nodiscard]] const Structure& get() const { return structure_; }

 private:
  Structure structure_;
  std::vector<double> coordinates_;
  std::vector<double> near_null_space_;
  std::vector<Dof> dofs_;
};

// Collective. Refuses what does not fit a system with these rows. The block is 0 if it was not
// given and does not follow.
Nodes given_nodes(const Communicator& comm, const RowPartition& rows, int block,
                  const Structure& structure);

// Collective. The largest usual size of a node whose rows nearly always join the same nodes.
template <class T>
int detect_block(const Runtime& runtime, const RowMatrix<T>& a);

}  // namespace foxgrid::detail
