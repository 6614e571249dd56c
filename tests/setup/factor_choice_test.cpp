// When the automatic choice takes a factorization, and what a solve that changes over keeps.
#include "support/folder.hpp"
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// A simply supported plate, as the square of the Laplacian. Multigrid takes it for a membrane.
Mesh thin_plate(std::int64_t length, std::int64_t width) {
  const Mesh membrane = poisson({length, width, 1});
  Mesh plate{{decltype(Problem::rows)(membrane.n()), membrane.b}};
  for (std::int64_t i = 0; i < plate.n(); ++i) {
    for (const auto& [k, left] : membrane.rows[i]) {
      for (const auto& [j, right] : membrane.rows[k]) plate.rows[i][j] += left * right;
    }
  }
  return plate;
}

using AutomaticFactor = OnAnyRanks;

TEST_F(AutomaticFactor, ASmallSystemIsFactoredUnlessItsIterationsAreCounted) {
  const Mesh mesh = poisson({20, 15, 1});
  EXPECT_EQ(iterations(mesh, {}), 1);
  EXPECT_EQ(setup.options.method, Method::cg);
  EXPECT_EQ(setup.options.preconditioner, Preconditioner::direct);
  EXPECT_THAT(setup.reason, HasSubstr("small"));
  EXPECT_EQ(run(mesh, {.iterations = 3}).status, Status::ok);
  EXPECT_EQ(setup.options.preconditioner, Preconditioner::jacobi);
  EXPECT_FALSE(setup.factor);
}

TEST_F(AutomaticFactor, CgStillRefusesAnIndefiniteMatrix) {
  Mesh mesh = poisson({20, 15, 1});
  mesh.rows[40][41] = mesh.rows[41][40] = 30;
  EXPECT_EQ(run(mesh, {}).status, Status::not_positive_definite);
  EXPECT_THAT(run(mesh, {.preconditioner = Preconditioner::direct}).message,
              testing::ContainsRegex("Cholesky fails at unknown 4[12],"));
}

class ChangeOver : public WithFolder {
 protected:
  ChangeOver() : WithFolder(under_test()) {}

  Solved run_once(const Mesh& mesh, const Monitor& monitor = {},
                  const CheckpointOptions& checkpoints = {}) {
    Solver<double> solver(sparse_matrix<double>(context, mesh), {.rtol = 1e-7});
    EXPECT_EQ(solver.setup().options.preconditioner, Preconditioner::amg);
    Solved solved = solve(context, solver, mesh, monitor, checkpoints);
    setup = solver.setup();
    return solved;
  }

  Mesh plate = thin_plate(150, 101);
  SolverSetup setup;  // after the latest solve
};

TEST_F(ChangeOver, ASlowMultigridGivesWayAndAFastOneDoesNot) {
  const Solved solved = run_once(plate);
  EXPECT_EQ(solved.status, Status::converged);
  EXPECT_LE(solved.iterations, 100);
  EXPECT_EQ(setup.options.preconditioner, Preconditioner::direct);
  EXPECT_THAT(setup.reason, HasSubstr("first iterations"));
  const Context alone(MPI_COMM_SELF, {.device = "cpu", .threads = 1});
  Solver<double> one_rank(sparse_matrix<double>(alone, plate), {.rtol = 1e-7});
  EXPECT_TRUE(solve(alone, one_rank, plate).x == solved.x);

  EXPECT_EQ(run_once(poisson({150, 101, 1})).status, Status::converged);
  EXPECT_EQ(setup.options.preconditioner, Preconditioner::amg);
}

// Random links between nodes of two unknowns coarsen badly, and stiffnesses over many decades leave
// Jacobi thousands of steps.
TEST_F(ChangeOver, ASlowJacobiGivesWayToACostlyMultigrid) {
  constexpr std::int64_t nodes = 16'000;
  Mesh network{{decltype(Problem::rows)(2 * nodes), springs(2 * nodes, 0).b}};
  const auto couple = [&](std::int64_t from, std::int64_t to, double stiffness) {
    for (const int unknown : {0, 1})
      network.couple(2 * from + unknown, 2 * to + unknown, stiffness);
  };
  for (const int unknown : {0, 1}) network.rows[unknown][unknown] = 1;
  for (std::int64_t node = 1; node < nodes; ++node) couple(node - 1, node, 1);
  for (std::int64_t e = 0; e < nodes / 2; ++e) {
    const auto end = [&](int which) {
      return static_cast<std::int64_t>(nodes * (1 + random_at(which, e)) / 2);
    };
    if (end(1) != end(2)) couple(end(1), end(2), std::pow(10, 6 * random_at(3, e)));
  }
  Solver<double> solver(sparse_matrix<double>(context, network), {.rtol = 1e-5, .block_size = 2});
  EXPECT_EQ(solver.setup().options.preconditioner, Preconditioner::block_jacobi);
  EXPECT_EQ(solve(context, solver, network).status, Status::converged);
  EXPECT_GE(solver.setup().options.preconditioner, Preconditioner::amg);
}

TEST_F(ChangeOver, ALoadCaseDoesNotDependOnTheOthers) {
  const std::vector<double> expected = run_once(plate).x;
  plate.b.resize(2 * plate.n());
  std::vector<double> together = run_once(plate).x;
  together.resize(plate.n());
  EXPECT_TRUE(together == expected);
}

TEST_F(ChangeOver, ACheckpointFromEitherSideGivesTheBitsOfOneRun) {
  const Solved expected = run_once(plate);
  for (const std::int64_t stop : {std::int64_t{5}, expected.iterations - 1, expected.iterations}) {
    const CheckpointOptions checkpoints{folder + "/" + std::to_string(stop), 1, true};
    run_once(
        plate, [&](const Progress& now) { return now.iteration < stop; }, checkpoints);
    const Solved resumed = run_once(plate, {}, {checkpoints.path, 0, true});
    EXPECT_TRUE(resumed.resumed_from) << stop;
    EXPECT_FALSE(resumed.resumed_as_guess) << stop;
    EXPECT_EQ(resumed.iterations, expected.iterations) << stop;
    EXPECT_TRUE(resumed.x == expected.x) << stop;
  }
}

}  // namespace
}  // namespace foxgrid::test
