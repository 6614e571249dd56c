// The direct solve, with the matrix held sparse and dense.
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

class Direct : public testing::TestWithParam<bool> {
 protected:
  template <class T = double>
  Solver<T> set_up(const Problem& p, SolverOptions options = {}) {
    options.method = Method::cholesky;
    if (GetParam()) return Solver<T>(dense_matrix<T>(context, p), options);
    return Solver<T>(sparse_matrix<T>(context, p), options);
  }

  template <class T = double>
  Solved run(const Problem& p, const SolverOptions& options = {}) {
    Solver<T> solver = set_up<T>(p, options);
    return solve(context, solver, p);
  }

  Context context{MPI_COMM_WORLD, under_test()};
  Problem problem = springs(200, 0.01, 2);
};

TEST_P(Direct, OneFactorSolvesEveryLoadCaseInOneStep) {
  Solver<double> solver = set_up(problem);
  for (int round = 0; round < 2; ++round) {
    const Solved solved = solve(context, solver, problem);
    EXPECT_EQ(solved.status, Status::converged);
    EXPECT_EQ(solved.iterations, 1);
    EXPECT_LT(relative_residual(problem, solved.x, 0), 1e-13);
    EXPECT_LT(relative_residual(problem, solved.x, 1), 1e-13);
    std::reverse(problem.b.begin(), problem.b.end());
    problem.guess = solved.x;
  }
}

TEST_P(Direct, TinySystemsAndZeroLoads) {
  EXPECT_EQ(run({{{{0, 4}}}, {6, 0}}).x, (std::vector{1.5, 0.0}));
  EXPECT_EQ(run(Problem{}).status, Status::converged);
  EXPECT_EQ(run(Problem{}, {.iterations = 2}).status, Status::ok);
}

// The whole numbers make A, b and the solution exact in f32.
TEST_P(Direct, RefinementRemovesTheFactorsError) {
  constexpr std::int64_t length = 150;
  Problem bar{decltype(Problem::rows)(length), std::vector<double>(length)};
  std::vector<double> exact(length);
  for (int i = 0; i < length; ++i) exact[i] = 1 + i % 17;
  for (int i = 1; i < length; ++i) bar.couple(i - 1, i, 1 + i % 5);
  bar.rows.back()[length - 1] += 1;
  for (int i = 0; i < length; ++i) {
    for (const auto& [j, value] : bar.rows[i]) bar.b[i] += value * exact[j];
  }
  const Solved unrefined = run<float>(bar, {.rtol = 1e-12, .max_iterations = 1});
  EXPECT_EQ(unrefined.status, Status::max_iterations);
  EXPECT_NE(unrefined.x, exact);
  const Solved refined = run<float>(bar, {.rtol = 1e-12});
  EXPECT_EQ(refined.status, Status::converged);
  EXPECT_EQ(refined.x, exact);
}

TEST_P(Direct, AToleranceOutOfReachStagnates) {
  const Solved solved = run(problem, {.rtol = 1e-20});
  EXPECT_EQ(solved.status, Status::stagnated);
  EXPECT_LT(solved.iterations, 12);
  EXPECT_LT(relative_residual(problem, solved.x), 1e-13);
}

TEST_P(Direct, AFloatingStructureIsNeverConverged) {
  EXPECT_THAT(run(springs(200, 0)).status,
              testing::AnyOf(Status::stagnated, Status::not_positive_definite));
}

TEST_P(Direct, PenaltiesAndExtremeUnitsDoNoHarm) {
  Problem bar{decltype(Problem::rows)(30), std::vector<double>(30)};
  for (int i = 1; i < 30; ++i) bar.couple(i - 1, i, 1e-300);
  bar.rows[0][0] = bar.rows[29][29] = 1e-270;
  bar.b[29] = 29e-270;
  const Solved solved = run(bar);
  EXPECT_EQ(solved.status, Status::converged);
  for (int i = 0; i < 30; ++i) EXPECT_NEAR(solved.x[i], i, 1e-11);
}

TEST_P(Direct, TheFailingMinorIsNamed) {
  problem.rows[150][20] = problem.rows[20][150] = 40;
  const Solved solved = run(problem);
  EXPECT_EQ(solved.status, Status::not_positive_definite);
  EXPECT_EQ(solved.iterations, 0);
  EXPECT_THAT(solved.message,
              testing::ContainsRegex(GetParam() ? "minor of order 151$" : "at unknown (21|151),"));
}

TEST_P(Direct, AsymmetryIsRefused) {
  problem.rows[3][180] = 0.25;
  EXPECT_THAT(message_of([&] { run(problem); }), HasSubstr("as Cholesky needs: A(4,181) = 0.25"));
}

INSTANTIATE_TEST_SUITE_P(Matrix, Direct, testing::Bool(),
                         [](const auto& test) { return test.param ? "dense" : "sparse"; });

}  // namespace
}  // namespace foxgrid::test
