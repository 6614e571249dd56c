// Systems on which a solver is tempted to say what is not so.
#include <set>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

using testing::Not;

constexpr std::int64_t edge_nodes = 12;
bool is_held(std::int64_t i) { return i < edge_nodes || i >= edge_nodes * (edge_nodes - 1); }
double straight_line(std::int64_t i) {
  const std::int64_t row = i / edge_nodes;
  return 300 + 100 * static_cast<double>(row) / (edge_nodes - 1);
}

// By a penalty times the edges' mass matrix, so that no diagonal entry dwarfs its row.
Mesh held_by_penalty() {
  Mesh mesh = lattice(edge_nodes, edge_nodes);
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    if (!is_held(i) || (i + 1) % edge_nodes == 0) continue;
    for (const auto& [row, other] : {std::pair{i, i + 1}, {i + 1, i}}) {
      mesh.rows[row][row] += 2e10;
      mesh.rows[row][other] += 1e10;
      mesh.b[row] += 3e10 * straight_line(row);
    }
  }
  return mesh;
}

Mesh held_by_identity() {
  Mesh mesh = lattice(edge_nodes, edge_nodes, [](auto, auto) { return 1e11; });
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    for (auto& [j, value] : mesh.rows[i]) {
      if (!is_held(j)) continue;
      mesh.b[i] -= std::exchange(value, 0) * straight_line(j);
    }
    if (is_held(i))
      std::tie(mesh.rows[i], mesh.b[i]) = std::pair{std::map{std::pair{i, 1.0}}, straight_line(i)};
  }
  return mesh;
}

// A stiff square in a soft body, which is held along one edge.
Mesh inclusion(double contrast) {
  const auto is_stiff = [](std::int64_t i) {
    return std::abs(2 * (i % edge_nodes) - 11) < 6 && std::abs(2 * (i / edge_nodes) - 11) < 6;
  };
  Mesh mesh = lattice(edge_nodes, edge_nodes, [&](auto i, auto j) {
    return is_stiff(i) && is_stiff(j) ? contrast * (1.5 + random_at(1, i, j)) : 1;
  });
  for (std::int64_t i = 0; i < edge_nodes; ++i) mesh.rows[i][i] += 2;
  mesh.b.assign(mesh.n(), 1);
  return mesh;
}

Mesh free_chain(double imbalance) {
  Mesh mesh = lattice(40, 1, [](auto i, auto) { return 1.5 + random_at(1, i); });
  mesh.b.front() = -1;
  mesh.b.back() = 1 + imbalance;
  return mesh;
}

double backward_error(const Problem& p, const std::vector<double>& x) {
  long double largest = 0;
  for (std::int64_t i = 0; i < p.n(); ++i) {
    long double residual = p.b[i];
    long double size = std::abs(residual);
    for (const auto& [j, value] : p.rows[i]) {
      residual -= static_cast<long double>(value) * x[j];
      size += std::abs(value * x[j]);
    }
    largest = std::max(largest, std::abs(residual) / size);
  }
  return static_cast<double>(largest);
}

using Verdicts = OnAnyRanks;

TEST_F(Verdicts, SupportsOfAnyScaleCannotHideAWrongAnswer) {
  for (const Mesh& mesh : {held_by_penalty(), held_by_identity()}) {
    for (const Method method : {Method::cg, Method::pipelined_cg, Method::minres, Method::gmres,
                                Method::bicgstab, Method::sor}) {
      const Solved solved = run(mesh, {.method = method, .preconditioner = Preconditioner::jacobi});
      EXPECT_EQ(solved.status, Status::converged) << to_string(method) << solved.message;
      for (std::int64_t i = 0; i < mesh.n(); ++i)
        ASSERT_NEAR(solved.x[i], straight_line(i), 3e-4) << to_string(method);
    }
  }
  const Solved unscaled = run(held_by_identity(), {.preconditioner = Preconditioner::none});
  EXPECT_EQ(unscaled.status, Status::converged);
  EXPECT_NEAR(unscaled.x[0], 300, 3e-4);
  const Solved cut_short =
      run(held_by_penalty(), {.preconditioner = Preconditioner::jacobi, .max_iterations = 2});
  EXPECT_EQ(cut_short.status, Status::max_iterations);
  EXPECT_THAT(cut_short.message, HasSubstr("with the rows equilibrated"));
  // Wherever the limit falls, it does not turn a poor x into a success.
  std::set<Status> endings;
  for (std::int64_t most = 20; most < 1000; most += most / 4) {
    const Solved solved =
        run(held_by_penalty(), {.method = Method::gauss_seidel, .max_iterations = most});
    endings.insert(solved.status);
    double error = 0;
    for (std::int64_t i = 0; i < std::ssize(solved.x); ++i)
      error = std::max(error, std::abs(solved.x[i] - straight_line(i)));
    EXPECT_TRUE(solved.status != Status::converged || error < 3e-4) << most << ": " << error;
  }
  EXPECT_EQ(endings, (std::set{Status::converged, Status::max_iterations}));
}

TEST_F(Verdicts, StiffInclusionsEndAtRoundingWithNoFalseCause) {
  for (const auto& [method, kind, contrast] :
       {std::tuple{Method::pipelined_cg, Preconditioner::jacobi, 1e9},
        {Method::cg, Preconditioner::jacobi, 1e12},
        {Method::cg, Preconditioner::direct, 1e12},
        {Method::direct, Preconditioner::none, 1e12}}) {
    const Solved solved = run(inclusion(contrast), {.method = method, .preconditioner = kind});
    EXPECT_EQ(solved.status, Status::stagnated) << solved.message;
    EXPECT_FALSE(solved.unconstrained);
    EXPECT_THAT(solved.message,
                testing::AllOf(HasSubstr("that rounding allows"), Not(HasSubstr("null"))));
    if (kind != Preconditioner::jacobi) {
      EXPECT_THAT(solved.message, HasSubstr("as good as any solver"));
    }
  }
}

TEST_F(Verdicts, AFreeBodyIsOutOfBalanceOnlyIfItIs) {
  for (const Method method : {Method::cg, Method::pipelined_cg, Method::minres}) {
    SCOPED_TRACE(to_string(method));
    const Mesh balanced = free_chain(0);
    const Solved tight =
        run(balanced, {.method = method, .preconditioner = Preconditioner::jacobi, .rtol = 1e-19});
    EXPECT_EQ(tight.status, Status::stagnated) << tight.message;
    EXPECT_FALSE(tight.unconstrained);
    EXPECT_LT(relative_residual(balanced, tight.x), 1e-13);

    const Solved pushed =
        run(free_chain(0.01),
            {.method = method, .preconditioner = Preconditioner::jacobi, .max_iterations = 300});
    EXPECT_TRUE(pushed.unconstrained) << pushed.message;
    EXPECT_THAT(pushed.message, HasSubstr("not in balance"));
    EXPECT_EQ(pushed.status == Status::singular, method == Method::minres);
    EXPECT_LT(pushed.relative_residual, 0.5);
    EXPECT_LE(relative_residual(free_chain(0.01), pushed.x), 1.001 * pushed.relative_residual);
  }
}

TEST_F(Verdicts, AnXThatHasBlownUpIsNeitherPraisedNorWorseThanZero) {
  const Mesh mesh = free_chain(1);
  for (const auto& [method, kind] : {std::pair{Method::cg, Preconditioner::direct},
                                     {Method::gmres, Preconditioner::direct},
                                     {Method::bicgstab, Preconditioner::jacobi}}) {
    const Solved solved =
        run<float>(mesh, {.method = method, .preconditioner = kind, .max_iterations = 300});
    EXPECT_GE(solved.status, Status::max_iterations);
    EXPECT_LE(solved.relative_residual, 1) << solved.message;
    EXPECT_THAT(solved.message, Not(HasSubstr("as good as")));
  }
}

TEST_F(Verdicts, AFailedSolveReturnsTheBestIterate) {
  Mesh mesh = swirl(12, 0);
  for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.rows[i][i] -= 0.9;
  double least = 1;
  double last = 0;
  Solver<double> solver(sparse_matrix<double>(context, mesh), {.method = Method::jacobi});
  for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.b[i] = i % 4 < 2 ? 1 : -1;
  const Solved solved = solve(context, solver, mesh, [&](const Progress& now) {
    least = std::min(least, last = now.relative_residual);
    return true;
  });
  EXPECT_EQ(solved.status, Status::diverged);
  EXPECT_GT(last, 30 * least);
  EXPECT_LE(solved.relative_residual, 3 * least);
  EXPECT_NEAR(relative_residual(mesh, solved.x), solved.relative_residual, 1e-12);
}

TEST_F(Verdicts, TheBackwardErrorIsThatOfTheWorstRow) {
  const Mesh mesh = swirl(13, 3);
  for (const bool dense : {false, true}) {
    const Solved solved =
        run(mesh, {.method = Method::gmres, .preconditioner = Preconditioner::jacobi, .rtol = 1e-3},
            dense);
    EXPECT_NEAR(solved.backward_error.value_or(0) / backward_error(mesh, solved.x), 1, 1e-9);
  }
}

TEST_F(Verdicts, APoorConditionGetsAWarning) {
  Mesh weakly_held = free_chain(1e-3);
  weakly_held.rows[0][0] += 1e-9;
  for (const Method method : {Method::cg, Method::minres}) {
    const SolverOptions options{
        .method = method, .preconditioner = Preconditioner::jacobi, .rtol = 1e-7};
    const Solved solved = run(weakly_held, options);
    EXPECT_EQ(solved.status, Status::converged) << solved.message;
    EXPECT_THAT(solved.warning, testing::AllOf(HasSubstr("far off"), HasSubstr("--method direct")));
    EXPECT_EQ(run({springs(40, 1)}, options).warning, "");
  }
}

}  // namespace
}  // namespace foxgrid::test
