// Problems on meshes, and a way to solve them with what is known of the mesh.
#pragma once

#include "io/generators/mesh_matrices.hpp"
#include "support/problems.hpp"

namespace foxgrid::test {

struct Mesh : Problem {
  std::vector<double> coordinates = {};  // x of all nodes, then y, then z
};

template <class AddRow>
Mesh mesh_of(std::int64_t rows, const AddRow& add_row) {
  Mesh mesh{{decltype(Problem::rows)(rows), std::vector<double>(rows)}};
  for (std::int64_t row = 0; row < rows; ++row) {
    detail::Csr<double> entries;
    add_row(row, entries);
    for (std::size_t e = 0; e < entries.values.size(); ++e)
      mesh.rows[row][entries.columns[e]] = entries.values[e];
    mesh.b[row] = random_at(4, row);
  }
  return mesh;
}

inline Mesh poisson(const detail::Extent& points) {
  return mesh_of(points[0] * points[1] * points[2], [&](std::int64_t row, auto& to) {
    detail::add_poisson_row(points, points[2] > 1 ? 3 : 2, row, to);
  });
}

inline Mesh beam(const detail::Extent& elements) {
  const std::int64_t nodes = elements[0] * (elements[1] + 1) * (elements[2] + 1);
  Mesh mesh = mesh_of(3 * nodes, [&](std::int64_t row, auto& to) {
    detail::add_elasticity_row(elements, row, to);
  });
  for (std::int64_t e = 0; e < 3 * nodes; ++e) {
    mesh.coordinates.push_back(
        static_cast<double>(detail::beam_node_place(elements, e % nodes)[e / nodes]));
  }
  return mesh;
}

// Diffusion on a square, in a swirl whose cell Peclet number reaches `peclet`. The fluxes are
// upwind.
inline Mesh swirl(std::int64_t side, double peclet) {
  Mesh mesh = poisson({side, side, 1});
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    const auto place = [&](std::int64_t at) {
      return 2 * static_cast<double>(at) / static_cast<double>(side) - 1;
    };
    for (const auto& [wind, step] :
         {std::pair{-place(i / side), std::int64_t{1}}, {place(i % side), side}}) {
      const std::int64_t upwind = wind > 0 ? i - step : i + step;
      mesh.rows[i][i] += peclet * std::abs(wind);
      if (mesh.rows[i].contains(upwind)) mesh.rows[i][upwind] -= peclet * std::abs(wind);
    }
  }
  return mesh;
}

// Some of its eigenvalues are negative, though its diagonal is positive.
inline Mesh helmholtz(std::int64_t side, double shift) {
  Mesh mesh = poisson({side, side, 1});
  for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.rows[i][i] -= shift;
  return mesh;
}

// Springs between the neighbours of a grid, which nothing holds. It has no load.
inline Mesh lattice(std::int64_t width, std::int64_t height,
                    const std::function<double(std::int64_t, std::int64_t)>& stiffness = {}) {
  Mesh mesh{{decltype(Problem::rows)(width * height), std::vector<double>(width * height)}};
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    if ((i + 1) % width > 0) mesh.couple(i, i + 1, stiffness ? stiffness(i, i + 1) : 1);
    if (i + width < mesh.n()) mesh.couple(i, i + width, stiffness ? stiffness(i, i + width) : 1);
  }
  return mesh;
}

// The last rank gives all of it.
inline Structure structure_of(const Context& context, const Mesh& mesh) {
  const bool gives = context.rank() == context.ranks() - 1;
  return {.coordinates = gives ? std::span(mesh.coordinates) : std::span<const double>(),
          .dimensions = mesh.coordinates.empty() ? 0 : 3};
}

// Solves on all ranks of the device under test, and expects the bits of one CPU rank.
class OnAnyRanks : public testing::Test {
 protected:
  template <class T = double>
  Solved run(const Mesh& mesh, const SolverOptions& options, bool dense = false) {
    const auto on = [&](const Context& ranks) {
      Solver<T> solver =
          dense ? Solver<T>(dense_matrix<T>(ranks, mesh), options, structure_of(ranks, mesh))
                : Solver<T>(sparse_matrix<T>(ranks, mesh), options, structure_of(ranks, mesh));
      Solved solved = solve(ranks, solver, mesh);
      setup = solver.setup();
      return solved;
    };
    const Solved expected = on(alone);
    Solved found = on(context);
    EXPECT_EQ(found.iterations, expected.iterations);
    EXPECT_EQ(found.condition, expected.condition);
    EXPECT_EQ(found.backward_error, expected.backward_error);
    EXPECT_TRUE(found.x == expected.x);
    return found;
  }

  // The iterations of a solve that must converge.
  template <class T = double>
  std::int64_t iterations(const Mesh& mesh, const SolverOptions& options, bool dense = false) {
    const Solved solved = run<T>(mesh, options, dense);
    EXPECT_EQ(solved.status, Status::converged) << solved.message;
    EXPECT_LE(relative_residual(mesh, solved.x, mesh.columns() - 1), 1.1 * *setup.options.rtol);
    return solved.iterations;
  }

  Context alone{MPI_COMM_SELF, {.device = "cpu", .simd = "portable", .threads = 1}};
  Context context{MPI_COMM_WORLD, under_test()};
  SolverSetup setup;  // of the latest solve
};

}  // namespace foxgrid::test
