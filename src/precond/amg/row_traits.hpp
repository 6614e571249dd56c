// What a sample of the rows shows of a scalar matrix with a positive diagonal. These are
// collective.
#pragma once

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Whether many rows sum to less than zero, which diffusion's never do until they are scaled. A
// constant is then far from the smooth mode.
bool has_scaled_rows(const Communicator& comm, const BlockMatrix& a);

// Whether most rows have a positive link that rivals their negative ones. Obtuse elements give few.
bool has_stretched_elements(const Communicator& comm, const BlockMatrix& a);

}  // namespace foxgrid::detail
