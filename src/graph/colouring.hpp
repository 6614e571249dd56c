#pragma once

#include "mpi/ghosts.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

struct Colouring {
  WithGhosts<std::int32_t> of_row;  // by the matrix's local columns
  std::int32_t count = 0;
};

// Collective. Each row in turn takes the lowest colour that no earlier neighbour has. That gives a
// grid the red and black that SOR's theory needs, and which hashed priorities would not. A rank
// waits for its lower neighbours, so this costs about as much as one sweep on one rank.
template <class T>
Colouring colour_rows(const Runtime& runtime, const RowMatrix<T>& a, bool exactly_symmetric);

}  // namespace foxgrid::detail
