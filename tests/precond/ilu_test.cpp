// ILU by what defines it, and multigrid on convection.
#include "sparse/small_inverse.hpp"
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// Full blocks on a ring of nodes with far links, some of which go one way.
Mesh coupled_nodes(std::int64_t nodes, std::int64_t block) {
  Problem links = springs(nodes, 1);
  for (std::int64_t i = 0; i < nodes; i += 3) links.rows[i][(i + 2) % nodes] = 1;
  return mesh_of(nodes * block, [&](std::int64_t row, auto& to) {
    for (const auto& [node, value] : links.rows[row / block]) {
      for (std::int64_t col = node * block; col < (node + 1) * block; ++col) {
        // The large entries of a node's own block are off its diagonal, so it needs pivoting.
        const bool is_large = node == row / block && (col + 1 - row) % block == 0;
        to.add(col, is_large ? 8 * value : random_at(7, row, col));
      }
    }
  });
}

class IncompleteFactors : public OnAnyRanks {
 protected:
  // M, by columns.
  std::vector<double> preconditioner_of(const Mesh& mesh, int block) {
    const std::int64_t n = mesh.n();
    Solver<double> solver(
        sparse_matrix<double>(alone, mesh),
        {.method = Method::gmres, .preconditioner = Preconditioner::ilu, .block_size = block});
    std::vector<double> m(n * n);
    for (std::int64_t i = 0; i < n; ++i) m[i * n + i] = 1;
    solver.precondition(m, m, n);
    detail::SmallInverse(n).invert(m.data());
    return m;
  }
};

TEST_F(IncompleteFactors, AgreeWithTheMatrixOnItsPatternOnAnyRanks) {
  for (const int block : {1, 3, 5}) {
    const Mesh mesh = coupled_nodes(200 / block, block);
    const std::vector<double> m = preconditioner_of(mesh, block);
    for (std::int64_t i = 0; i < mesh.n(); ++i) {
      for (const auto& [j, value] : mesh.rows[i])
        ASSERT_NEAR(m[j * mesh.n() + i], value, 1e-9) << block << ' ' << i << ' ' << j;
    }
    EXPECT_THAT(iterations(mesh, {.method = Method::gmres,
                                  .preconditioner = Preconditioner::ilu,
                                  .block_size = block}),
                testing::AllOf(testing::Gt(1), testing::Lt(9)));
  }
}

// Kershaw's matrix, with one more unknown so that it is not coloured red and black.
TEST_F(IncompleteFactors, StayPositiveDefiniteForCg) {
  const Mesh mesh{{{{{0, 3}, {1, -2}, {3, 2}},
                    {{0, -2}, {1, 3}, {2, -2}},
                    {{1, -2}, {2, 3}, {3, -2}, {4, 1e-3}},
                    {{0, 2}, {2, -2}, {3, 3}, {4, 1e-3}},
                    {{2, 1e-3}, {3, 1e-3}, {4, 1}}},
                   {1, 2, 3, 4, 5}}};
  for (const Method method : {Method::cg, Method::minres})
    EXPECT_LE(iterations(
                  mesh, {.method = method, .preconditioner = Preconditioner::ilu, .block_size = 1}),
              5);
}

using Convection = OnAnyRanks;

TEST_F(Convection, MultigridNeedsFewIterationsInAnyWind) {
  for (const double peclet : {1, 1000}) {
    EXPECT_LT(
        iterations(swirl(32, peclet),
                   {.method = Method::gmres, .preconditioner = Preconditioner::amg, .rtol = 1e-6}),
        20)
        << peclet;
    EXPECT_EQ(setup.levels, 2);
  }
}

}  // namespace
}  // namespace foxgrid::test
