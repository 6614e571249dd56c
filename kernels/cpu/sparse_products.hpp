// Products of sparse matrices, row by row, by Gustavson's algorithm. In a triple product, a row of
// R A is multiplied by P as soon as it is made, so that its values are never stored.
#pragma once

#include "kernels/setup/setup_kernels.hpp"

namespace foxgrid::detail::cpu {

void list_product_columns(Device& device, const ProductColumns& product);

void multiply_scalars(Device& device, const TripleProduct& product);
void multiply_blocks(Device& device, const TripleProduct& product);

std::optional<std::int64_t> multiply_unplanned(Device& device, const UnplannedProduct& product);

}  // namespace foxgrid::detail::cpu
