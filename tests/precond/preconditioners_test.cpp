#include <numbers>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

constexpr SolverOptions with(Preconditioner preconditioner, double rtol = 1e-8) {
  return {.preconditioner = preconditioner, .rtol = rtol};
}
constexpr SolverOptions amg = with(Preconditioner::amg);

using Preconditioners = OnAnyRanks;

TEST_F(Preconditioners, MultigridSolvesPoissonInEitherPrecision) {
  Mesh mesh = poisson({14, 13, 12});
  EXPECT_LE(iterations<float>(mesh, with(Preconditioner::amg, 1e-5)), 9);
  mesh.b.resize(3 * mesh.n(), 0);
  std::fill(mesh.b.end() - mesh.n(), mesh.b.end(), 1);
  EXPECT_LE(iterations(mesh, amg), 14);
  EXPECT_EQ(setup.levels, 2);
}

TEST_F(Preconditioners, ALargeHardProblemGetsMultigrid) {
  EXPECT_LE(iterations(poisson({150, 140, 1}), {.rtol = 1e-9}), 20);
  EXPECT_EQ(setup.options.preconditioner, Preconditioner::amg);
  EXPECT_GE(setup.levels, 3);
  EXPECT_LT(setup.complexity, 1.6);
}

TEST_F(Preconditioners, MultigridStaysSparseWhereCoefficientsVary) {
  Mesh mesh = poisson({17, 16, 15});
  for (std::int64_t row = 0; row < mesh.n(); ++row) {
    for (const auto& [col, value] : mesh.rows[row]) {
      if (col > row) mesh.couple(row, col, std::pow(10, random_at(5, row, col) + 1) - 1);
    }
  }
  EXPECT_LE(iterations(mesh, amg), 20);
  EXPECT_LT(setup.complexity, 1.55);
}

TEST_F(Preconditioners, CoordinatesGiveMultigridTheRigidBodyModes) {
  Mesh mesh = beam({30, 2, 2});
  const std::int64_t with_rotations = iterations(mesh, amg);
  EXPECT_LE(with_rotations, 25);
  std::vector<double> modes(6 * mesh.n());
  for (std::int64_t row = 0; row < mesh.n(); ++row) {
    const auto place = [&](std::int64_t axis) {
      return mesh.coordinates[(row + axis) % 3 * mesh.n() / 3 + row / 3];
    };
    modes[row % 3 * mesh.n() + row] = 1;
    modes[(3 + (row + 1) % 3) * mesh.n() + row] = place(2);
    modes[(3 + (row + 2) % 3) * mesh.n() + row] = -place(1);
  }
  if (context.rank() > 0) modes.clear();
  Solver<double> given(sparse_matrix<double>(context, mesh), amg,
                       {.near_null_space = modes, .modes = 6});
  EXPECT_NEAR(solve(context, given, mesh).iterations, with_rotations, 1);
  EXPECT_EQ(given.setup().options.block_size, 3);
  mesh.coordinates.clear();
  EXPECT_GT(run(mesh, {.preconditioner = Preconditioner::amg, .max_iterations = with_rotations})
                .relative_residual,
            1e-6);
}

TEST_F(Preconditioners, NodesMayLieOnTwoRanks) {
  const Mesh grid = poisson({12, 11, 1});
  Mesh mesh{springs(5 * grid.n(), 0)};
  for (std::int64_t row = 0; row < mesh.n(); ++row) {
    mesh.rows[row].clear();
    for (const auto& [node, value] : grid.rows[row / 5]) {
      for (int j = 0; j < 5; ++j) mesh.rows[row][5 * node + j] = value * (j == row % 5 ? 1 : 0.9);
    }
  }
  const auto in_fives = [&](Preconditioner preconditioner) {
    return iterations(mesh, {.preconditioner = preconditioner, .rtol = 1e-4, .block_size = 5});
  };
  const std::int64_t plain = in_fives(Preconditioner::jacobi);
  EXPECT_LT(2 * in_fives(Preconditioner::block_jacobi), plain);
  EXPECT_LT(2 * in_fives(Preconditioner::amg), plain);
}

TEST_F(Preconditioners, SsorTakesFewerIterationsThanJacobi) {
  const Mesh mesh = poisson({15, 14, 1});
  const std::int64_t plain = iterations(mesh, with(Preconditioner::jacobi, 1e-4));
  for (const bool dense : {false, true})
    EXPECT_LT(iterations(mesh, with(Preconditioner::ssor, 1e-4), dense), plain * 2 / 3);
}

TEST_F(Preconditioners, EachTakesTinyDiagonalAndPenalisedSystems) {
  Mesh diagonal{springs(500, 1)};
  for (std::int64_t i = 0; i < diagonal.n(); ++i)
    diagonal.rows[i] = {{i, 1.0 + static_cast<double>(i)}};
  Mesh penalised = poisson({23, 22, 1});
  for (std::int64_t i = 0; i < penalised.n(); i += 40) penalised.rows[i][i] = 1e30;
  EXPECT_EQ(iterations(diagonal, {.preconditioner = Preconditioner::block_jacobi, .block_size = 4}),
            1);
  EXPECT_EQ(
      run(penalised, {.preconditioner = Preconditioner::block_jacobi, .block_size = 2}).status,
      Status::converged);
  for (const auto preconditioner : {Preconditioner::ssor, Preconditioner::amg}) {
    EXPECT_EQ(run(Mesh{}, with(preconditioner)).status, Status::converged);
    EXPECT_EQ(iterations({springs(1, 1)}, with(preconditioner)), 1);
    EXPECT_EQ(iterations(diagonal, with(preconditioner)), 1);
  }
  EXPECT_LE(iterations(penalised, amg), 16);
}

TEST_F(Preconditioners, AFreeBodyConvergesOnlyUnderABalancedLoad) {
  Mesh free{springs(600, 0)};
  for (std::int64_t i = 0; i < free.n(); ++i)
    free.b[i] = i % 2 == 0 ? random_at(5, i) : -free.b[i - 1];
  iterations(free, amg);
  free.b[17] += 1;
  const Solved solved = run(free, {.preconditioner = Preconditioner::amg, .max_iterations = 200});
  EXPECT_NE(solved.status, Status::converged);
  EXPECT_GT(solved.condition, 1e13);
  EXPECT_TRUE(solved.unconstrained);
}

TEST_F(Preconditioners, CgEstimatesTheCondition) {
  constexpr int side = 16;
  const double exact = std::pow(std::tan(std::numbers::pi / 2 / (side + 1)), -2);
  for (const Method method : {Method::cg, Method::pipelined_cg}) {
    EXPECT_NEAR(
        run(poisson({side, side, 1}), {.method = method, .preconditioner = Preconditioner::jacobi})
            .condition,
        exact, exact / 100);
  }
}

TEST_F(Preconditioners, PipelinedCgKeepsUpWithCg) {
  const Mesh mesh = poisson({23, 22, 1});
  for (const auto preconditioner : {Preconditioner::jacobi, Preconditioner::amg}) {
    SolverOptions options = with(preconditioner, 1e-13);
    const std::int64_t plain = iterations(mesh, options);
    options.method = Method::pipelined_cg;
    EXPECT_LE(iterations(mesh, options), plain + plain / 8 + 2);
  }
  Mesh indefinite{springs(300, 0.5)};
  indefinite.rows[200][100] = indefinite.rows[100][200] = 40;
  EXPECT_EQ(run(indefinite, {.method = Method::pipelined_cg}).status,
            Status::not_positive_definite);
}

TEST_F(Preconditioners, NewValuesReuseTheSetUp) {
  Mesh mesh = poisson({23, 22, 1});
  Solver<double> solver(sparse_matrix<double>(context, mesh),
                        {.preconditioner = Preconditioner::amg, .reordering = Reordering::graph});
  const Solved before = solve(context, solver, mesh);
  Mesh other = mesh;
  other.couple(0, 300, 1);
  EXPECT_THAT(message_of([&] { solver.update(sparse_matrix<double>(context, other)); }),
              HasSubstr("pattern"));
  other = mesh;
  other.rows[9][9] = 0;
  EXPECT_THAT(message_of([&] { solver.update(sparse_matrix<double>(context, other)); }),
              HasSubstr("diagonal in row 10"));
  EXPECT_TRUE(solve(context, solver, mesh).x == before.x);

  for (std::int64_t i = 1; i < mesh.n(); ++i) {
    if (mesh.at(i, i - 1) != 0) mesh.couple(i, i - 1, 0.4 * random_at(6, i));
  }
  solver.update(sparse_matrix<double>(context, mesh));
  const Solved after = solve(context, solver, mesh);
  EXPECT_LE(relative_residual(mesh, after.x), 1e-8);
  EXPECT_LE(after.iterations, before.iterations + 3);
  // A new set-up would have other transfers, and so other bits.
  EXPECT_FALSE(after.x == run(mesh, solver.setup().options).x);
}

}  // namespace
}  // namespace foxgrid::test
