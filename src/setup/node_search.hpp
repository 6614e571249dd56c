// Finds the nodes of a mesh in its matrix. All calls are collective, and no result depends on the
// ranks.
#pragma once

#include <optional>
#include <vector>

#include "foxgrid/solver.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// The largest usual size of a node whose rows nearly always join the same nodes.
int detect_block(const Runtime& runtime, const RowPattern& a);

// These give a dof for each of this rank's rows, if the unknowns are ordered by component, or if
// supports have removed some of them from their nodes.

// For exactly so many nodes, which have coordinates.
template <class T>
std::optional<std::vector<Dof>> find_dofs(const Runtime& runtime, const RowMatrix<T>& a,
                                          std::int64_t nodes, int dimensions);
// Only if the matrix then lets the nodes move together along each axis, as a structure's does.
// The nodes are larger than `block`, which is that of detect_block().
template <class T>
std::optional<std::vector<Dof>> find_dofs(const Runtime& runtime, const RowMatrix<T>& a, int block);

}  // namespace foxgrid::detail
