#include "io/generators/mesh_matrices.hpp"

namespace foxgrid::detail {
namespace {

// Six times the integrals, along one axis, of the hat functions of a node and a neighbour.
struct LineIntegrals {
  int both = 0;         // N M
  int slopes = 0;       // N' M'
  int own_slope = 0;    // N' M
  int other_slope = 0;  // N M'
};

LineIntegrals line_integrals(std::int64_t node, int step, std::int64_t elements) {
  if (step != 0) return {1, -6, -3 * step, 3 * step};
  const int before = node > 0 ? 1 : 0;
  const int after = node < elements ? 1 : 0;
  return {2 * (before + after), 6 * (before + after), 3 * (before - after), 3 * (before - after)};
}

// 216 times the integral of dN/dx_i dM/dx_j. Shape functions are products of hats, so it is a
// product too; and it is an integer, so the matrix is exactly symmetric.
int gradient_product(const std::array<LineIntegrals, 3>& axes, int i, int j) {
  int product = 1;
  for (int d = 0; d < 3; ++d) {
    const LineIntegrals& axis = axes[d];
    if (d == i) {
      product *= d == j ? axis.slopes : axis.own_slope;
    } else {
      product *= d == j ? axis.other_slope : axis.both;
    }
  }
  return product;
}

}  // namespace

void add_poisson_row(const Extent& points, int dimensions, std::int64_t row, Csr<double>& to) {
  const Extent stride{1, points[0], points[0] * points[1]};
  const auto place = [&](int d) { return row / stride[d] % points[d]; };
  for (int d = dimensions - 1; d >= 0; --d) {
    if (place(d) > 0) to.add(row - stride[d], -1);
  }
  to.add(row, 2 * dimensions);
  for (int d = 0; d < dimensions; ++d) {
    if (place(d) + 1 < points[d]) to.add(row + stride[d], -1);
  }
}

Extent beam_node_place(const Extent& elements, std::int64_t node) {
  const std::int64_t ny = elements[1] + 1;
  const std::int64_t nz = elements[2] + 1;
  return {node / (ny * nz) + 1, node / nz % ny, node % nz};
}

void add_elasticity_row(const Extent& elements, std::int64_t row, Csr<double>& to) {
  // Lame's constants are 15/26 and 10/26.
  constexpr int lambda = 15;
  constexpr int mu = 10;
  constexpr double denominator = 26 * 216;
  const std::int64_t ny = elements[1] + 1;
  const std::int64_t nz = elements[2] + 1;
  const std::int64_t node = row / 3;
  const auto i = static_cast<int>(row % 3);
  const Extent place = beam_node_place(elements, node);

  for (int neighbour = 0; neighbour < 27; ++neighbour) {
    const std::array steps{neighbour / 9 - 1, neighbour / 3 % 3 - 1, neighbour % 3 - 1};
    std::array<LineIntegrals, 3> axes;
    bool is_free = true;
    for (int d = 0; d < 3; ++d) {
      const std::int64_t other = place[d] + steps[d];
      is_free = is_free && other >= (d == 0 ? 1 : 0) && other <= elements[d];
      axes[d] = line_integrals(place[d], steps[d], elements[d]);
    }
    if (!is_free) continue;
    const std::int64_t other_node = node + (steps[0] * ny + steps[1]) * nz + steps[2];
    const int laplacian =
        gradient_product(axes, 0, 0) + gradient_product(axes, 1, 1) + gradient_product(axes, 2, 2);
    for (int j = 0; j < 3; ++j) {
      const int stiffness = lambda * gradient_product(axes, i, j) +
                            mu * gradient_product(axes, j, i) + (i == j ? mu * laplacian : 0);
      to.add(3 * other_node + j, stiffness / denominator);
    }
  }
}

}  // namespace foxgrid::detail
