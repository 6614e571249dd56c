// How solves end, with the matrix held sparse and dense. CG has Jacobi, unless a test names
// another.
#include <limits>

#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

constexpr std::int64_t n = 300;
constexpr SolverOptions jacobi{.method = Method::jacobi};
constexpr SolverOptions plain_cg{.preconditioner = Preconditioner::none};

class Outcomes : public testing::TestWithParam<bool> {
 protected:
  template <class T = double>
  Solver<T> set_up(const Problem& p, SolverOptions options = {}) {
    if (options.preconditioner == Preconditioner::automatic)
      options.preconditioner = Preconditioner::jacobi;
    if (GetParam()) return Solver<T>(dense_matrix<T>(context, p), options);
    return Solver<T>(sparse_matrix<T>(context, p), options);
  }

  template <class T = double>
  Solved run(const Problem& p, const SolverOptions& options = {}, const Monitor& monitor = {}) {
    Solver<T> solver = set_up<T>(p, options);
    return solve(context, solver, p, monitor);
  }

  std::string refusal_of(const Problem& p, const SolverOptions& options = {}) {
    return message_of([&] { run(p, options); });
  }

  Context context{MPI_COMM_WORLD, under_test()};
  Problem problem = springs(n, 0.5);
};

TEST_P(Outcomes, TheResidualReportedIsTheTrueOne) {
  for (const SolverOptions& options : {SolverOptions{}, plain_cg, jacobi}) {
    const Solved solved = run(problem, options);
    EXPECT_EQ(solved.status, Status::converged);
    EXPECT_LE(solved.relative_residual, 1e-8);
    EXPECT_NEAR(solved.relative_residual, relative_residual(problem, solved.x), 1e-15);
  }
}

TEST_P(Outcomes, AtolIsInTheUnitsOfB) {
  for (double& b : problem.b) b *= 1e20;
  const Solved solved = run(problem, {.rtol = 0, .atol = 1e17});  // |b| is about 1e21
  EXPECT_EQ(solved.status, Status::converged);
  EXPECT_THAT(solved.relative_residual, testing::AllOf(testing::Gt(1e-5), testing::Lt(1.1e-4)));
}

TEST_P(Outcomes, ZeroLoadsExactGuessesAndNoRowsTakeNoIterations) {
  problem.guess = run(problem, {.rtol = 1e-12}).x;
  Solved solved = run(problem);
  EXPECT_EQ(solved.iterations, 0);
  EXPECT_EQ(solved.x, problem.guess);
  problem.b.assign(n, 0);
  solved = run(problem);
  EXPECT_EQ(solved.status, Status::converged);
  EXPECT_EQ(solved.iterations, 0);
  EXPECT_EQ(solved.x, std::vector<double>(n));
  EXPECT_EQ(run(Problem{}).status, Status::converged);
}

TEST_P(Outcomes, AWildGuessDoesNoHarm) {
  const Solved expected = run(problem);
  problem.guess.assign(n, 1e300);
  EXPECT_EQ(run(problem).x, expected.x);
}

TEST_P(Outcomes, ExtremeScalesChangeNothingButTheExponent) {
  const Solved expected = run(problem, plain_cg);
  for (const auto& [of_a, of_b] :
       {std::pair{500, 500}, {-500, -500}, {500, -500}, {-1000, -990}, {0, 1015}}) {
    Problem scaled = problem;
    for (auto& row : scaled.rows) {
      for (auto& entry : row) entry.second = std::ldexp(entry.second, of_a);
    }
    for (double& b : scaled.b) b = std::ldexp(b, of_b);
    const Solved solved = run(scaled, plain_cg);
    EXPECT_EQ(solved.iterations, expected.iterations);
    EXPECT_EQ(solved.x[7], std::ldexp(expected.x[7], of_b - of_a));
  }
}

TEST_P(Outcomes, ASolutionOutOfRangeIsRefused) {
  EXPECT_THAT(refusal_of({{{{0, 1e-200}}}, {1e200}}), HasSubstr("too large for f64"));
  EXPECT_THAT(refusal_of({{{{0, 1e200}}}, {1e-200}}), HasSubstr("too small for f64"));
  EXPECT_THAT(refusal_of({{{{0, 1e-200}}, {{1, 1e200}}}, {1, 1}}), HasSubstr("row 2 is too large"));
}

TEST_P(Outcomes, PenaltySupportsGiveTheStraightLineBetweenThem) {
  for (const std::int64_t length : {3, 30}) {
    for (const double penalty : {1e12, 1e20, 1e30, 1e100}) {
      Problem bar{decltype(Problem::rows)(length), std::vector<double>(length)};
      for (std::int64_t i = 1; i < length; ++i) bar.couple(i - 1, i, 1);
      bar.rows.front()[0] += penalty;
      bar.rows.back()[length - 1] += penalty;
      bar.b.front() = 0.3 * penalty;
      bar.b.back() = (0.3 + 0.1 * static_cast<double>(length - 1)) * penalty;
      for (const SolverOptions& options : {SolverOptions{}, plain_cg, jacobi}) {
        Solver<double> solver = set_up(bar, options);
        const Solved solved = solve(context, solver, bar);
        EXPECT_EQ(solver.setup().penalty_rows, 2);
        EXPECT_EQ(solved.status, Status::converged) << penalty << ' ' << solved.message;
        for (int i = 0; i < length; ++i) EXPECT_NEAR(solved.x[i], 0.3 + 0.1 * i, 1e-5);
      }
    }
  }
}

TEST_P(Outcomes, MildPenaltiesNeitherHideAnErrorNorExcuseTheirRows) {
  for (const double penalty : {1e4, 1e5, 1e7}) {
    for (const double displacement : {0.0, 0.5}) {
      Problem p = problem;
      for (std::int64_t i = 0; i < n; i += 50) {
        p.rows[i][i] += penalty;
        p.b[i] += displacement * penalty;
      }
      const Solved exact = run(p, {.rtol = 1e-13});
      const Solved loose = run(p, {.rtol = 1e-5});
      EXPECT_LE(relative_residual(p, loose.x), 1e-5);
      for (const Solved& solved :
           {loose, run<float>(p), run(p, {.method = Method::jacobi, .rtol = 1e-5})}) {
        EXPECT_EQ(solved.status, Status::converged) << penalty;
        EXPECT_THAT(solved.x, testing::Pointwise(testing::DoubleNear(1e-3), exact.x)) << penalty;
      }
    }
  }
}

TEST_P(Outcomes, AToleranceOutOfReachStagnatesSoon) {
  for (SolverOptions options : {SolverOptions{}, jacobi}) {
    options.rtol = 1e-12;
    const Solved solved = run<float>(problem, options);
    EXPECT_EQ(solved.status, Status::stagnated);
    EXPECT_LT(solved.iterations, 3000);
    EXPECT_THAT(solved.relative_residual, testing::AllOf(testing::Gt(1e-9), testing::Lt(1e-5)));
  }
}

TEST_P(Outcomes, JacobisDivergenceIsSeenEarly) {
  for (std::int64_t i = 0; i + 2 < n; i += 3) {
    for (int e = 0; e < 9; ++e) problem.rows[i + e / 3][i + e % 3] += 50;
  }
  const Solved solved = run(problem, jacobi);
  EXPECT_EQ(solved.status, Status::diverged);
  EXPECT_LT(solved.iterations, 10);
  EXPECT_EQ(run(problem).status, Status::converged);
}

TEST_P(Outcomes, JacobiMayGrowForAWhileOnANonsymmetricMatrix) {
  Problem p{decltype(Problem::rows)(6), std::vector<double>(6, 1)};
  for (int i = 0; i < 6; ++i) p.rows[i] = {{i, 1}};
  for (int i = 1; i < 6; ++i) p.rows[i][i - 1] = -10;
  EXPECT_EQ(run(p, jacobi).x.back(), 111'111);
}

TEST_P(Outcomes, IndefiniteMatricesAreNamed) {
  problem.rows[200][100] = problem.rows[100][200] = 40;
  EXPECT_EQ(run(problem).status, Status::not_positive_definite);
  problem.rows[250][250] = -3;
  EXPECT_THAT(run(problem).message, HasSubstr("negative in row 251"));
}

TEST_P(Outcomes, LimitsAndFixedCountsAreExact) {
  for (const std::int64_t count : {0, 5, 32, 33}) {
    const Solved limited = run(problem, {.rtol = 1e-14, .max_iterations = count});
    EXPECT_EQ(limited.status, Status::max_iterations);
    EXPECT_EQ(limited.iterations, count);
    EXPECT_EQ(run(problem, {.iterations = count}).x, limited.x);
  }
  for (const Problem& p : {problem, Problem{{{{0, 2}}}, {1}}}) {
    const Solved far_past_convergence = run(p, {.iterations = 700});
    EXPECT_EQ(far_past_convergence.status, Status::ok);
    EXPECT_EQ(far_past_convergence.iterations, 700);
    EXPECT_LT(far_past_convergence.relative_residual, 1e-14);
  }
}

TEST_P(Outcomes, TheMonitorSeesEveryIterationAndOneRankCanStopAll) {
  std::vector<Progress> seen;
  const Solved solved = run(problem, {}, [&](const Progress& now) {
    seen.push_back(now);
    return true;
  });
  ASSERT_EQ(std::ssize(seen), solved.iterations + 1);
  EXPECT_EQ(seen.front().relative_residual, 1);
  EXPECT_EQ(seen.back().iteration, solved.iterations);
  EXPECT_NEAR(seen.back().relative_residual, solved.relative_residual, 1e-14);

  const bool is_last = context.rank() == context.ranks() - 1;
  const auto stop = [&](const Progress& now) { return !is_last || now.iteration < 3; };
  EXPECT_EQ(run(problem, jacobi, stop).status, Status::interrupted);
  const auto fail = [&](const Progress&) {
    return is_last ? throw std::runtime_error("oops") : true;
  };
  EXPECT_THAT(message_of([&] { run(problem, {}, fail); }), HasSubstr("oops"));
}

TEST_P(Outcomes, AsymmetryIsRefusedUnlessItIsRounding) {
  problem.rows[0][1] *= 1 + 1e-14;
  problem.rows[5][290] = 1e-17;
  EXPECT_EQ(run(problem).status, Status::converged);
  problem.rows[280][3] = 0.25;
  problem.rows[20][21] = -9;
  EXPECT_THAT(refusal_of(problem), HasSubstr("A(4,281) = 0, but A(281,4) = 0.25"));
}

TEST_P(Outcomes, AnEntryWithoutAMirrorIsFoundAnywhereInItsRow) {
  for (const auto& [row, col] : {std::pair{50, 2}, {50, 47}, {50, 53}, {50, 298}, {299, 250}}) {
    Problem p = problem;
    ASSERT_EQ(p.at(col, row), 0);
    p.rows[row][col] = 0.25;
    EXPECT_THAT(refusal_of(p), HasSubstr("A(" + std::to_string(row + 1) + "," +
                                         std::to_string(col + 1) + ") = 0.25"));
  }
}

TEST_P(Outcomes, BadValuesAreRefusedByPlace) {
  const auto with = [&](const auto& change) {
    Problem p = problem;
    change(p);
    return refusal_of(p, jacobi);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(with([](Problem& p) { p.rows[299].erase(299); }), HasSubstr("diagonal in row 300"));
  EXPECT_THAT(with([](Problem& p) { p.rows[150][150] = 0; }), HasSubstr("diagonal in row 151"));
  EXPECT_THAT(with([](Problem& p) { p.rows[200][3] = std::nan(""); }),
              HasSubstr("NaN in the matrix, row 201, column 4"));
  EXPECT_THAT(with([](Problem& p) { p.b[99] = infinity; }),
              HasSubstr("Inf in the right-hand side, row 100"));
  EXPECT_THAT(with([](Problem& p) { p.guess.assign(n, -infinity); }),
              HasSubstr("Inf in the guess, row 1,"));
  EXPECT_THAT(refusal_of(problem, {.rtol = -1}), HasSubstr("rtol"));
}

TEST_P(Outcomes, ASolverOutlivesARefusalAndMultiplies) {
  Solver<double> solver = set_up(problem);
  std::vector<double> x(context.rank() == 0 ? n + 1 : 0, 1);
  EXPECT_THAT(message_of([&] { (void)solver.solve(x, x); }),
              HasSubstr("300 rows, but the right-hand side has 301"));
  x.resize(context.rank() == 0 ? n : 0);
  solver.multiply(x, x);
  EXPECT_THAT(x, testing::Each(testing::DoubleNear(0.5, 1e-14)));
  EXPECT_EQ(solver.solve(x, x).status, Status::converged);
  EXPECT_THAT(x, testing::Each(testing::DoubleNear(1, 1e-7)));
}

INSTANTIATE_TEST_SUITE_P(Matrix, Outcomes, testing::Bool(),
                         [](const auto& test) { return test.param ? "dense" : "sparse"; });

TEST(CallersRows, MayBeUnsortedWithRepeatsButNotOutOfRange) {
  const Context context(MPI_COMM_WORLD, under_test());
  const bool has_rows = context.rank() == context.ranks() - 1;
  using Indices = std::vector<std::int64_t>;
  const auto matrix = [&](const Indices& starts, const Indices& columns) {
    const std::vector<double> values{1, 3, 1, 2, 1};
    return has_rows ? SparseMatrix<double>(context, starts, columns, values)
                    : SparseMatrix<double>(context, {}, {}, {});
  };
  std::vector<double> x = has_rows ? std::vector<double>{1, 10} : std::vector<double>{};
  Solver<double>(matrix({0, 3, 5}, {1, 0, 0, 1, 0})).multiply(x, x);
  EXPECT_EQ(x, has_rows ? (std::vector<double>{14, 21}) : std::vector<double>{});
  EXPECT_THAT(message_of([&] {
                matrix({0, 3, 5}, {1, 0, 0, 2, 0});
              }),
              HasSubstr("row 2 has the column index 2"));
  EXPECT_THAT(message_of([&] {
                matrix({0, 6, 5}, {1, 0, 0, 1, 0});
              }),
              HasSubstr("decreases at row 2"));
  EXPECT_THAT(message_of([&] { matrix({1, 3, 5}, {1, 0, 0, 1, 0}); }), HasSubstr("from 0"));
}

}  // namespace
}  // namespace foxgrid::test
