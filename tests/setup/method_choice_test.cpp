// What the automatic method starts with, and what it goes on to.
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

constexpr SolverOptions automatic{.method = Method::automatic};

// A lattice whose first and last rows are held at 1 and 2 by rows of the identity, with their
// columns left as they were. Its second load case is twice the first.
Mesh held_lattice(double stiffness) {
  constexpr std::int64_t side = 11;
  Mesh mesh = lattice(side, side, [&](auto, auto) { return stiffness; });
  mesh.b.resize(2 * mesh.n());
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    if (i >= side && i < mesh.n() - side) continue;
    mesh.rows[i] = {{i, 1}};
    mesh.b[mesh.n() + i] = 2 * (mesh.b[i] = i < side ? 1 : 2);
  }
  return mesh;
}

Mesh negated(Mesh mesh) {
  for (auto& row : mesh.rows) {
    for (auto& entry : row) entry.second = -entry.second;
  }
  return mesh;
}

using AutomaticMethod = OnAnyRanks;

TEST_F(AutomaticMethod, IsCgWithItsBitsWhereCgRuns) {
  const Mesh mesh = poisson({9, 9, 1});
  EXPECT_EQ(run(mesh, automatic).x, run(mesh, {}).x);
  SolverOptions with_ssor{.method = Method::automatic, .preconditioner = Preconditioner::ssor};
  std::vector<double> x = run(negated(mesh), with_ssor).x;
  EXPECT_EQ(setup.options.method, Method::cg);
  for (double& value : x) value = -value;
  EXPECT_EQ(x, run(mesh, {.preconditioner = Preconditioner::ssor}).x);
}

TEST_F(AutomaticMethod, TakesRowsOfTheIdentityAsSupports) {
  for (const double stiffness : {1.0, -100.0, 1e5, 1e11}) {
    for (const auto kind : {Preconditioner::automatic, Preconditioner::jacobi}) {
      const Mesh mesh = held_lattice(stiffness);
      const Solved solved = run(mesh, {.method = Method::automatic, .preconditioner = kind},
                                /*dense=*/stiffness < 0 && kind == Preconditioner::jacobi);
      EXPECT_EQ(solved.status, Status::converged) << solved.message;
      EXPECT_EQ(setup.options.method, Method::cg);
      EXPECT_EQ(setup.identity_rows, 22);
      EXPECT_EQ(solved.x.back(), 4);
      EXPECT_NEAR(solved.x[60], 1.5, 1e-7);
      if (stiffness < 1e11) {
        EXPECT_LE(relative_residual(mesh, solved.x), 1e-8);
      } else {
        EXPECT_THAT(solved.warning, HasSubstr("against the load of the free unknowns"));
      }
    }
  }
}

TEST_F(AutomaticMethod, MultipliesAndPreconditionsWithTheMatrixAsItWasGiven) {
  const Mesh mesh = held_lattice(-3);
  Solver<double> solver(sparse_matrix<double>(context, mesh), automatic);
  const detail::Range own = own_rows(context, mesh.n());
  std::vector<double> product(own.size(), 1);
  solver.multiply(product, product);
  for (std::int64_t i = own.first; i < own.last; ++i)
    EXPECT_EQ(product[i - own.first], mesh.b[i] != 0 ? 1 : 0);

  const Mesh negative = negated({springs(30, 2)});
  Solver<double> exact(sparse_matrix<double>(context, negative), automatic);
  std::vector<double> z(own_rows(context, 30).size(), 1);
  exact.precondition(z, z);
  EXPECT_THAT(z, testing::Each(testing::DoubleNear(-0.5, 1e-12)));
  EXPECT_EQ(exact.setup().factor->negative_pivots, 30);
}

TEST_F(AutomaticMethod, FactorsWhatIsSmallAndNotDefinite) {
  for (const bool dense : {false, true}) {
    iterations(swirl(7, 5), automatic, dense);
    EXPECT_EQ(setup.options.method, Method::direct);
    EXPECT_THAT(setup.method_reason, HasSubstr("not symmetric"));
  }
  iterations(helmholtz(7, 1), automatic);
  EXPECT_EQ(setup.options.method, Method::direct);
  EXPECT_THAT(setup.method_reason, HasSubstr("Cholesky found that the matrix is indefinite"));
  EXPECT_EQ(setup.factor->negative_pivots, 3);
}

TEST_F(AutomaticMethod, GoesOnWhenCgProvesTheMatrixIndefinite) {
  const Mesh mesh = helmholtz(7, 1);
  EXPECT_EQ(run(mesh, {}, /*dense=*/true).status, Status::not_positive_definite);
  iterations(mesh, automatic, /*dense=*/true);
  EXPECT_EQ(setup.options.method, Method::direct);
  EXPECT_THAT(setup.method_reason, HasSubstr("CG found that the matrix is indefinite"));
  for (const auto kind : {Preconditioner::jacobi, Preconditioner::ilu, Preconditioner::direct}) {
    iterations(mesh, {.method = Method::automatic, .preconditioner = kind});
    EXPECT_EQ(setup.options.method,
              kind == Preconditioner::direct ? Method::gmres : Method::minres);
  }
}

TEST_F(AutomaticMethod, GoesOnWhenBicgstabBreaksDown) {
  const Mesh mesh{{{{{0, 1}, {1, 1}}, {{0, -3}, {1, 1}}}, {1, 1}}};
  iterations(mesh, {.method = Method::automatic, .preconditioner = Preconditioner::none});
  EXPECT_EQ(setup.options.method, Method::gmres);
  EXPECT_THAT(setup.method_reason, HasSubstr("BiCGStab with the preconditioner none failed"));
}

TEST_F(AutomaticMethod, FollowsNewValuesOfAnotherKind) {
  Solver<double> solver(sparse_matrix<double>(context, swirl(7, 0)), automatic);
  for (const auto& [mesh, method] : {std::pair{swirl(7, 3), Method::direct},
                                     {negated(swirl(7, 0)), Method::cg},
                                     {helmholtz(7, 1), Method::direct}}) {
    solver.update(sparse_matrix<double>(context, mesh), Reuse::keep);
    EXPECT_LE(relative_residual(mesh, solve(context, solver, mesh).x), 1e-8);
    EXPECT_EQ(solver.setup().options.method, method);
  }
}

TEST_F(AutomaticMethod, StillCatchesWhatIsProbablyAMistake) {
  Mesh mesh = poisson({5, 5, 1});
  for (std::int64_t i = 0; i < mesh.n(); ++i)
    mesh.rows[i].erase(mesh.rows[i].upper_bound(i), mesh.rows[i].end());
  EXPECT_THAT(message_of([&] { run(mesh, automatic); }),
              testing::AllOf(HasSubstr("--symmetric"), HasSubstr("--method")));
  for (const Method method : {Method::gauss_seidel, Method::gmres, Method::direct})
    EXPECT_THAT(run(mesh, {.method = method}).warning, HasSubstr("only one triangle"));
  mesh.rows[7] = {{6, 0}};
  for (const Method method : {Method::automatic, Method::bicgstab, Method::direct})
    EXPECT_THAT(message_of([&] { run(mesh, {.method = method}); }),
                HasSubstr("row 8, which is empty"));
}

}  // namespace
}  // namespace foxgrid::test
