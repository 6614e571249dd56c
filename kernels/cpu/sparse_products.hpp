// Products of sparse matrices, row by row, by Gustavson's algorithm.
#pragma once

#include "kernels/setup/setup_kernels.hpp"

namespace foxgrid::detail::cpu {

void list_product_columns(Device& device, const ProductColumns& product);

// A row of R A is multiplied by P as soon as it is made, so that its values are never stored.
void multiply_triple(Device& device, const TripleProduct& product);

}  // namespace foxgrid::detail::cpu
