// A solver that a simulation keeps: new values, tolerances and supports.
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// Heat flow on a plate: 1 + step K, with conductivities from 2^-spread to 2^spread.
Mesh plate(std::int64_t side, double step, double spread = 0) {
  Mesh mesh{{decltype(Problem::rows)(side * side), std::vector<double>(side * side)}};
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    const double k = std::ldexp(step + step * random_at(6, i) / 8,
                                static_cast<int>(spread * random_at(5, i / 3)));
    mesh.rows[i][i] += 1;
    mesh.b[i] = random_at(4, i);
    if (i % side > 0) mesh.couple(i, i - 1, k);
    if (i >= side) mesh.couple(i, i - side, k);
  }
  return mesh;
}

class Reusing : public OnAnyRanks {
 protected:
  struct Step : Solved {
    SolverSetup setup;
  };

  // Sets up on the first mesh, and then takes each of them. All must converge, with the bits of one
  // CPU rank.
  std::vector<Step> steps(const std::vector<Mesh>& meshes, const SolverOptions& options,
                          Reuse reuse) {
    const auto on = [&](const Context& ranks) {
      std::vector<Step> done;
      Solver<double> solver(sparse_matrix<double>(ranks, meshes[0]), options);
      for (const Mesh& mesh : meshes) {
        if (!done.empty()) solver.update(sparse_matrix<double>(ranks, mesh), reuse);
        const Solved solved = solve(ranks, solver, mesh);
        done.push_back({solved, solver.setup()});
      }
      return done;
    };
    const std::vector<Step> expected = on(alone);
    std::vector<Step> found = on(context);
    for (std::size_t i = 0; i < meshes.size(); ++i) {
      EXPECT_EQ(found[i].status, Status::converged) << i << ": " << found[i].message;
      EXPECT_LE(relative_residual(meshes[i], found[i].x), 1.1e-8) << i;
      EXPECT_EQ(found[i].setup.reuse, expected[i].setup.reuse) << i;
      EXPECT_TRUE(found[i].x == expected[i].x) << i;
    }
    return found;
  }
};

TEST_F(Reusing, EveryChoiceSolvesTheNewSystemUnderEveryPreconditioner) {
  const std::vector<Mesh> meshes{plate(22, 3), plate(22, 5, 2), plate(22, 1000, 1)};
  for (const auto kind :
       {Preconditioner::none, Preconditioner::jacobi, Preconditioner::ssor,
        Preconditioner::block_jacobi, Preconditioner::amg, Preconditioner::direct}) {
    for (const Reuse reuse : {Reuse::keep, Reuse::refresh, Reuse::rebuild}) {
      SCOPED_TRACE(to_string(kind) + ", " + to_string(reuse));
      const SolverOptions options{.preconditioner = kind,
                                  .block_size = kind == Preconditioner::block_jacobi ? 2 : 1,
                                  .reordering = Reordering::graph};
      const std::vector<Step> done = steps(meshes, options, reuse);
      EXPECT_EQ(done.back().setup.reuse, reuse);
      if (reuse == Reuse::rebuild || kind == Preconditioner::jacobi) {
        EXPECT_TRUE(done.back().x == run(meshes.back(), options).x);
      }
    }
  }
}

TEST_F(Reusing, AKeptPreconditionerStaysAsItWasAndARefreshedOneFollows) {
  const Mesh first = plate(30, 50);
  const Mesh second = plate(30, 50, 4);
  const detail::Range own = own_rows(context, first.n());
  const std::vector<double> r(first.b.begin() + own.first, first.b.begin() + own.last);
  Solver<double> solver(sparse_matrix<double>(context, first),
                        {.preconditioner = Preconditioner::amg});
  const auto applied = [&] {
    std::vector<double> z(r.size());
    solver.precondition(r, z);
    return z;
  };
  const std::vector<double> before = applied();
  solver.update(sparse_matrix<double>(context, second), Reuse::keep);
  EXPECT_TRUE(applied() == before);
  const std::int64_t with_old = solve(context, solver, second).iterations;
  solver.update(sparse_matrix<double>(context, second), Reuse::refresh);
  EXPECT_TRUE(applied() != before || r.empty());
  EXPECT_LT(2 * solve(context, solver, second).iterations, with_old);
}

// The first refresh makes levels that later ones write over. So many rows get them in f32,
// and single unknowns enough of them for a second cycle.
TEST_F(Reusing, ARefreshedMultigridKeepsNothingOfTheValuesBefore) {
  for (const auto& [side, block] : {std::pair{70, 2}, {180, 1}}) {
    const SolverOptions options{.preconditioner = Preconditioner::amg, .block_size = block};
    Mesh last = plate(side, 50, 1);
    last.b.resize(2 * last.n(), 1);
    const std::vector<Step> done =
        steps({plate(side, 50), last, plate(side, 3000, 2), last}, options, Reuse::refresh);
    EXPECT_GT(done[3].setup.levels, block == 1 ? 3 : 2);
    EXPECT_TRUE(done[3].x == done[1].x);
  }
}

TEST_F(Reusing, ByDefaultMultigridIsKeptUntilItsAgeHasCostARenewal) {
  std::vector<Mesh> meshes(3, plate(30, 50));
  meshes.resize(8, plate(30, 50, 2));
  const std::vector<Step> done =
      steps(meshes, {.preconditioner = Preconditioner::amg}, Reuse::automatic);
  EXPECT_EQ(done[1].setup.reuse, Reuse::keep);
  EXPECT_EQ(done[2].setup.reuse, Reuse::keep);
  EXPECT_EQ(done.back().setup.reuse, Reuse::keep);
  EXPECT_LT(3 * done.back().iterations, 2 * done[3].iterations);
}

TEST_F(Reusing, AnOldPreconditionerIsNeverWhyASolveFails) {
  const Mesh first = plate(30, 50);
  Mesh held = first;
  for (std::int64_t i = 0; i < held.n(); i += 41) held.rows[i][i] *= 1e5;
  const std::vector<Mesh> meshes{first, plate(30, 50, 9), first, held};
  steps(meshes, {.preconditioner = Preconditioner::amg, .max_iterations = 400}, Reuse::automatic);
  const SolverOptions tight{.preconditioner = Preconditioner::amg, .max_iterations = 30};
  EXPECT_EQ(steps({first, plate(30, 50, 3)}, tight, Reuse::automatic)[1].setup.reuse,
            Reuse::refresh);
}

TEST_F(Reusing, APreconditionerThatIsAppliedAloneFollowsTheValues) {
  const Mesh mesh = plate(22, 50);
  Solver<double> solver(sparse_matrix<double>(context, mesh),
                        {.preconditioner = Preconditioner::amg});
  solve(context, solver, mesh);
  solver.update(sparse_matrix<double>(context, plate(22, 50, 4)));
  EXPECT_EQ(solver.setup().reuse, Reuse::keep);
  std::vector<double> r(own_rows(context, mesh.n()).size(), 1);
  solver.precondition(r, r);
  EXPECT_EQ(solver.setup().reuse, Reuse::refresh);
}

TEST_F(Reusing, JacobiGivesWayWhenTheTimeStepOutgrowsIt) {
  if (under_test().device != "cpu") GTEST_SKIP() << "the choice needs a large matrix";
  const Mesh hard = plate(125, 1e4);
  const std::vector<Step> done = steps({plate(125, 0.1), hard, hard}, {}, Reuse::automatic);
  EXPECT_EQ(done[0].setup.options.preconditioner, Preconditioner::jacobi);
  EXPECT_EQ(done[1].setup.options.preconditioner, Preconditioner::amg);
  EXPECT_LT(3 * done[1].iterations, iterations(hard, {.preconditioner = Preconditioner::jacobi}));
  EXPECT_LT(done[2].iterations, 20);
}

TEST_F(Reusing, ValuesThatAreSymmetricOnlyToRoundingStayWithCg) {
  Mesh rounded = plate(20, 5);
  rounded.rows[7][8] *= 1 + 1e-14;
  const std::vector<Mesh> meshes{plate(20, 3), plate(20, 4), rounded, plate(20, 6), rounded};
  for (const Step& step : steps(meshes, {.reordering = Reordering::graph}, Reuse::keep)) {
    EXPECT_TRUE(step.setup.symmetric);
    EXPECT_EQ(step.setup.options.method, Method::cg);
  }
}

TEST_F(Reusing, BadValuesLeaveTheOldSystemInPlace) {
  const Mesh good = plate(20, 3);
  Mesh unsymmetric = good;
  unsymmetric.rows[7][8] *= 2;
  Mesh infinite = good;
  infinite.rows[300][300] = INFINITY;
  Mesh wider = good;
  wider.couple(0, 99, 1);
  Solver<double> solver(sparse_matrix<double>(context, good), {.reordering = Reordering::graph});
  const Solved before = solve(context, solver, good);
  for (const auto& [mesh, cause] :
       {std::pair{&unsymmetric, "symmetric"}, {&infinite, "row 301"}, {&wider, "pattern"}}) {
    const SparseMatrix<double> a = sparse_matrix<double>(context, *mesh);
    EXPECT_THAT(message_of([&] { solver.update(a); }), HasSubstr(cause));
    EXPECT_TRUE(solve(context, solver, good).x == before.x);
  }
  EXPECT_THAT(message_of([&] { solver.update(sparse_matrix<double>(context, good), Reuse{7}); }),
              HasSubstr("no choice of reuse"));
}

TEST_F(Reusing, NewTolerancesActAsThoseOfANewSolver) {
  const Mesh mesh = plate(20, 30);
  constexpr Preconditioner jacobi = Preconditioner::jacobi;
  Solver<double> solver(sparse_matrix<double>(context, mesh), {.preconditioner = jacobi});
  solve(context, solver, mesh);
  solver.set_tolerances(1e-3);
  EXPECT_TRUE(solve(context, solver, mesh).x ==
              run(mesh, {.preconditioner = jacobi, .rtol = 1e-3}).x);
  solver.set_tolerances(0, 1e-2);
  EXPECT_TRUE(solve(context, solver, mesh).x ==
              run(mesh, {.preconditioner = jacobi, .rtol = 0, .atol = 1e-2}).x);
  solver.set_tolerances(1e-10, 0, 3);
  solver.update(sparse_matrix<double>(context, mesh), Reuse::rebuild);
  EXPECT_EQ(solve(context, solver, mesh).iterations, 3);
  EXPECT_THAT(message_of([&] { solver.set_tolerances(-1); }), HasSubstr("rtol must be finite"));
  EXPECT_EQ(solver.setup().options.rtol, 1e-10);
}

TEST_F(Reusing, SupportsTakeNewValuesBeforeAndAfterTheMatrixDoes) {
  const Mesh first = plate(20, 30);
  const Mesh second = plate(20, 7, 2);
  const bool gives = context.rank() == context.ranks() - 1;
  const auto solver_with = [&](const Mesh& mesh, double left, double right) {
    const std::vector<Support> held{{399, right}, {0, left}};
    return Solver<double>(sparse_matrix<double>(context, mesh), {.reordering = Reordering::graph},
                          {.supports = std::span(held).first(gives ? 2 : 0)});
  };
  const auto expect_as = [&](Solver<double>& solver, const Mesh& mesh, double left, double right) {
    const Solved solved = solve(context, solver, mesh);
    EXPECT_EQ(solved.x[0], left);
    EXPECT_EQ(solved.x[399], right);
    Solver<double> fresh = solver_with(mesh, left, right);
    EXPECT_TRUE(solved.x == solve(context, fresh, mesh).x);
  };
  const auto set = [&](Solver<double>& solver, const std::vector<double>& values) {
    solver.set_support_values(gives ? values : std::vector<double>());
  };
  Solver<double> solver = solver_with(first, 0, 0);
  expect_as(solver, first, 0, 0);
  set(solver, {5, -3});
  expect_as(solver, first, -3, 5);
  solver.update(sparse_matrix<double>(context, second));
  expect_as(solver, second, -3, 5);
  EXPECT_THAT(message_of([&] { set(solver, {1}); }), HasSubstr("size mismatch"));
  EXPECT_THAT(message_of([&] { set(solver, {1, NAN}); }), HasSubstr("the value nan"));
  expect_as(solver, second, -3, 5);
}

TEST_F(Reusing, AMatrixTakesValuesInTheOrderThatItWasGiven) {
  // Each row is given backwards, and its diagonal in two halves.
  const detail::Range own = own_rows(context, 400);
  std::vector<int> starts;
  std::vector<int> columns;
  const auto values_of = [&](const Mesh& mesh) {
    std::vector<double> values;
    starts = {0};
    columns.clear();
    for (std::int64_t i = own.first; i < own.last; ++i) {
      for (auto entry = mesh.rows[i].rbegin(); entry != mesh.rows[i].rend(); ++entry) {
        const int copies = entry->first == i ? 2 : 1;
        columns.insert(columns.end(), copies, static_cast<int>(entry->first));
        values.insert(values.end(), copies, entry->second / copies);
      }
      starts.push_back(static_cast<int>(columns.size()));
    }
    return values;
  };
  const Mesh second = plate(20, 7, 2);
  const std::vector<double> first_values = values_of(plate(20, 30));
  SparseMatrix<double> a(context, starts, columns, first_values);
  Solver<double> solver(a);
  a.set_values(values_of(second));
  solver.update(a);
  EXPECT_TRUE(solve(context, solver, second).x == run(second, {}).x);
  EXPECT_THAT(message_of([&] { a.set_values(std::vector<double>(first_values.size() + 1)); }),
              HasSubstr("size mismatch"));
}

}  // namespace
}  // namespace foxgrid::test
