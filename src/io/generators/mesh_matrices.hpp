// Rows of the matrices of two model problems. Each row is made by itself, in rising columns.
#pragma once

#include <array>
#include <cstdint>

#include "sparse/csr.hpp"

namespace foxgrid::detail {

using Extent = std::array<std::int64_t, 3>;

// The 5- or 7-point Laplacian on a grid of points, with zero beyond its edges. x runs fastest.
void add_poisson_row(const Extent& points, int dimensions, std::int64_t row, Csr<double>& to);

// Linear elasticity on a box of unit cubes with trilinear elements, for Young's modulus 1 and
// Poisson's ratio 0.3. The face x = 0 is clamped, and its nodes are left out. A node's
// displacements in x, y and z are together; nodes run fastest in z and slowest in x.
void add_elasticity_row(const Extent& elements, std::int64_t row, Csr<double>& to);

// The coordinates of one of its free nodes.
Extent beam_node_place(const Extent& elements, std::int64_t node);

}  // namespace foxgrid::detail
