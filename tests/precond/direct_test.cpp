// The sparse factorizations, beside a dense elimination in higher precision.
#include <fmt/core.h>

#include <numbers>
#include <numeric>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// Gauss's, with partial pivoting. Of the first load case.
std::vector<double> dense_reference(const Problem& p) {
  const std::int64_t n = p.n();
  std::vector a(n, std::vector<long double>(n + 1));
  for (std::int64_t i = 0; i < n; ++i) {
    long double largest = 0;
    for (const auto& [j, value] : p.rows[i])
      largest = std::max<long double>(largest, std::abs(value));
    for (const auto& [j, value] : p.rows[i]) a[i][j] = value / largest;
    a[i][n] = p.b[i] / largest;
  }
  for (std::int64_t k = 0; k < n; ++k) {
    std::swap(a[k], *std::max_element(a.begin() + k, a.end(), [&](auto& left, auto& right) {
                return std::abs(left[k]) < std::abs(right[k]);
              }));
    for (std::int64_t i = k + 1; i < n; ++i) {
      const long double factor = a[i][k] / a[k][k];
      for (std::int64_t j = k; j <= n && factor != 0; ++j) a[i][j] -= factor * a[k][j];
    }
  }
  std::vector<double> x(n);
  for (std::int64_t i = n - 1; i >= 0; --i) {
    a[i][n] /= a[i][i];
    x[i] = static_cast<double>(a[i][n]);
    for (std::int64_t k = 0; k < i; ++k) a[k][n] -= a[k][i] * a[i][n];
  }
  return x;
}

enum class Kind { definite, indefinite, zero_diagonal, saddle_point, nonsymmetric, shuffled_rows };

std::int64_t random_below(std::int64_t bound, std::int64_t seed, std::int64_t i,
                          std::int64_t j = 0) {
  return static_cast<std::int64_t>(detail::hash_pair(detail::hash_pair(seed, i), j) % bound);
}

// Its graph is random, so its last fronts have several tiles. n is even.
Mesh random_system(Kind kind, std::int64_t n, std::int64_t seed) {
  Mesh p{{decltype(Problem::rows)(n), std::vector<double>(n)}};
  const bool is_symmetric = kind < Kind::nonsymmetric;
  const std::int64_t free = kind == Kind::saddle_point ? n - n / 3 : n;
  const auto link = [&](std::int64_t i, std::int64_t j, double value) {
    p.rows[i][j] = value;
    if (is_symmetric) p.rows[j][i] = value;
  };
  for (std::int64_t i = 0; i < n; ++i) {
    for (int e = 0; e < 2 + seed % 4; ++e) {
      if (const auto j = random_below(free, seed, i, e); j != i) link(i, j, random_at(seed, i, e));
    }
  }
  for (std::int64_t i = 0; i < n; ++i) {
    double others = 0.1;
    for (const auto& [j, value] : p.rows[i]) others += std::abs(value);
    if (kind == Kind::zero_diagonal) {
      link(i, (i + n / 2) % n, 2 + random_at(seed, i, -1));
    } else if (i >= free) {
      link(i, i - free, 3);
    } else {
      const bool is_dominant = kind == Kind::definite || kind == Kind::saddle_point;
      p.rows[i][i] = is_dominant ? others : 2 * random_at(seed, i, -1);
    }
    p.b[i] = random_at(seed, i, -2);
  }
  for (std::int64_t i = 1; i < n && kind == Kind::shuffled_rows; ++i)
    std::swap(p.rows[i], p.rows[random_below(i + 1, seed, i, -3)]);
  return p;
}

class Factorization : public OnAnyRanks {
 protected:
  static constexpr SolverOptions direct{.method = Method::direct};

  static void expect_near(const std::vector<double>& x, const std::vector<double>& exact) {
    double largest = 0;
    double error = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      largest = std::max(largest, std::abs(exact[i]));
      error = std::max(error, std::abs(x[i] - exact[i]));
    }
    EXPECT_LE(error, 1e-11 * largest);
  }
};

class RandomSystem : public Factorization, public testing::WithParamInterface<Kind> {};

TEST_P(RandomSystem, AgreesWithDenseElimination) {
  std::int64_t seed = 0;
  for (const std::int64_t n : {2, 4, 10, 30, 96, 150, 196, 480}) {
    SCOPED_TRACE(n);
    const Mesh p = random_system(GetParam(), n, ++seed + 3);
    EXPECT_LE(iterations(p, direct), 4);
    expect_near(run(p, direct).x, dense_reference(p));
    EXPECT_EQ(setup.factor->null_pivots, 0);
    if (GetParam() == Kind::definite) {
      EXPECT_EQ(setup.factor->negative_pivots, 0);
    } else if (GetParam() == Kind::saddle_point) {
      EXPECT_EQ(setup.factor->negative_pivots, n / 3);
    }
  }
}

TEST_P(RandomSystem, IsAsAccurateWhenBadlyScaled) {
  for (std::int64_t seed = 20; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Mesh p = random_system(GetParam(), 120, seed);
    const auto scale = [&](std::int64_t i, int side) {
      return std::ldexp(1, static_cast<int>(random_below(
                               60, seed, i, GetParam() < Kind::nonsymmetric ? 0 : side)) -
                               30);
    };
    Mesh scaled = p;
    for (std::int64_t i = 0; i < p.n(); ++i) {
      for (auto& [j, value] : scaled.rows[i]) value *= scale(i, 0) * scale(j, 1);
      scaled.b[i] *= scale(i, 0);
    }
    Solved solved = run(scaled, direct);
    EXPECT_EQ(solved.status, Status::converged) << solved.message;
    for (std::int64_t i = 0; i < p.n(); ++i) solved.x[i] *= scale(i, 1);
    expect_near(solved.x, dense_reference(p));
  }
}

// One unknown repeats another, so only a load from the matrix's range has a solution.
TEST_P(RandomSystem, IsSolvedOrNamedWhenSingular) {
  for (std::int64_t seed = 30; seed < 33; ++seed) {
    SCOPED_TRACE(seed);
    Mesh p = random_system(GetParam(), 200, seed);
    const std::int64_t twin = random_below(200, seed, 0);
    p.rows.push_back(p.rows[twin]);
    p.b.push_back(p.b[twin]);
    for (auto& row : p.rows) {
      if (row.contains(twin)) row[200] = row[twin];
    }
    EXPECT_LE(iterations(p, direct), 5);
    EXPECT_EQ(setup.factor->null_pivots, 1);
    p.b.back() += 1;
    const Solved solved = run(p, direct);
    EXPECT_EQ(solved.status, Status::singular);
    EXPECT_THAT(solved.message, testing::ContainsRegex(fmt::format("unknown ({}|201) ", twin + 1)));
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, RandomSystem,
                         testing::Values(Kind::definite, Kind::indefinite, Kind::zero_diagonal,
                                         Kind::saddle_point, Kind::nonsymmetric,
                                         Kind::shuffled_rows));

TEST_F(Factorization, AStructurallySingularMatrixIsNamed) {
  Mesh p = random_system(Kind::shuffled_rows, 150, 1);
  for (const std::int64_t i : {7, 40, 99}) p.rows[i] = {{3, 1.5 + random_at(1, i)}, {120, 1}};
  EXPECT_EQ(run(p, direct).status, Status::singular);
  EXPECT_GE(setup.factor->null_pivots, 1);

  Mesh empty = random_system(Kind::definite, 150, 1);
  for (auto& row : empty.rows) row.erase(77);
  EXPECT_THAT(run(empty, direct).message, HasSubstr("the pivot of unknown 78 is null"));
}

TEST_F(Factorization, NegativePivotsCountTheEigenvaluesBelowAShift) {
  constexpr int side = 31;
  constexpr double shift = 1.37;
  Mesh p = poisson({side, side, 1});
  for (std::int64_t i = 0; i < p.n(); ++i) p.rows[i][i] -= shift;
  const auto along = [](int k) { return 2 - 2 * std::cos(k * std::numbers::pi / (side + 1)); };
  std::int64_t below = 0;
  for (int k = 0; k < side * side; ++k)
    below += along(1 + k / side) + along(1 + k % side) < shift ? 1 : 0;
  EXPECT_LE(iterations(p, direct), 3);
  EXPECT_EQ(setup.factor->negative_pivots, below);
}

// With no diagonal left, many of its parts are exactly singular, though the whole is not.
TEST_F(Factorization, SingularTilesDoNoHarm) {
  Mesh p = poisson({40, 41, 1});
  for (std::int64_t i = 0; i < p.n(); ++i) p.rows[i][i] = 0;
  EXPECT_LE(iterations(p, direct), 4);
  EXPECT_EQ(setup.factor->negative_pivots, p.n() / 2);
  EXPECT_EQ(setup.factor->null_pivots, 0);

  Mesh square = poisson({12, 12, 1});
  for (std::int64_t i = 0; i < square.n(); ++i) square.rows[i][i] = 0;
  EXPECT_EQ(run(square, direct).status, Status::singular);
  EXPECT_EQ(setup.factor->null_pivots, 12);
  EXPECT_EQ(setup.factor->negative_pivots, 66);
}

TEST_F(Factorization, StrongConvectionIsSolved) {
  for (const double wind : {10, 2000}) {
    Mesh p = poisson({50, 50, 1});
    for (std::int64_t i = 0; i < p.n(); ++i) {
      for (auto& [j, value] : p.rows[i]) value += j == i ? 0 : j > i ? wind : -wind;
    }
    EXPECT_LE(iterations(p, direct), 4) << wind;
  }
}

TEST_F(Factorization, RanksWithoutRowsAgreeOnThePrecision) {
  Mesh p = poisson({7, 7, 1});
  p.rows[0][0] = 1e20;
  EXPECT_EQ(iterations(p, {.preconditioner = Preconditioner::direct}), 1);
}

TEST_F(Factorization, AFailedCholeskyIsNotKept) {
  const Mesh good = poisson({9, 9, 1});
  Mesh bad = good;
  bad.rows[3][4] = bad.rows[4][3] = -9;
  Solver<double> solver(sparse_matrix<double>(context, bad),
                        {.preconditioner = Preconditioner::direct});
  solver.update(sparse_matrix<double>(context, good), Reuse::keep);
  EXPECT_EQ(solve(context, solver, good).status, Status::converged);
}

TEST_F(Factorization, AFreeBodyWithABalancedLoadIsSolved) {
  Mesh p{springs(900, 0)};
  p.b.back() -= std::accumulate(p.b.begin(), p.b.end(), 0.0);
  for (const SolverOptions& options :
       {direct, {.method = Method::cholesky}, {.preconditioner = Preconditioner::direct}, {}}) {
    EXPECT_LE(iterations(p, options), 3);
    EXPECT_EQ(setup.factor->null_pivots, 1);
    EXPECT_EQ(setup.factor->negative_pivots, 0);
  }
}

TEST_F(Factorization, TheBitsDoNotDependOnThreadsOrInstructionSet) {
  for (const Kind kind : {Kind::definite, Kind::zero_diagonal, Kind::shuffled_rows}) {
    const Mesh p = random_system(kind, 900, 2);
    const Solved expected = run(p, direct);
    const Solved single = run<float>(p, direct);
    for (const std::string& simd : instruction_sets()) {
      const Context threaded(MPI_COMM_WORLD, under_test({.simd = simd, .threads = 2}));
      Solver<double> solver(sparse_matrix<double>(threaded, p), direct);
      EXPECT_TRUE(solve(threaded, solver, p).x == expected.x) << simd;
      Solver<float> rounded(sparse_matrix<float>(threaded, p), direct);
      EXPECT_TRUE(solve(threaded, rounded, p).x == single.x) << simd;
    }
  }
}

TEST_F(Factorization, ALoadCaseDoesNotDependOnTheOthers) {
  Mesh many = beam({12, 4, 4});
  const std::int64_t n = many.n();
  Mesh last = many;
  for (std::int64_t e = 0; e < 18 * n; ++e) many.b.insert(many.b.begin(), random_at(5, e));
  const std::vector<double> together = run(many, direct).x;
  EXPECT_EQ(iterations(last, direct), 1);
  EXPECT_TRUE(std::equal(together.end() - n, together.end(), run(last, direct).x.begin()));
}

TEST_F(Factorization, NewValuesGiveTheBitsOfANewSolver) {
  Mesh p = random_system(Kind::definite, 300, 1);
  Solver<double> solver(sparse_matrix<double>(context, p), direct);
  for (const double factor : {2.5, 1e-3, -1.0, 0.0}) {
    for (std::int64_t i = 0; i < p.n(); i += 2) p.rows[i][i] *= factor;
    solver.update(sparse_matrix<double>(context, p));
    const Solved expected = run(p, direct);
    EXPECT_EQ(expected.status, Status::converged);
    EXPECT_TRUE(solve(context, solver, p).x == expected.x) << factor;
    EXPECT_EQ(solver.setup().factor->negative_pivots, setup.factor->negative_pivots);
  }
}

TEST_F(Factorization, ADenseMatrixIsOneFront) {
  const Mesh p = random_system(Kind::shuffled_rows, 100, 3);
  expect_near(run(p, direct, true).x, dense_reference(p));
}

TEST_F(Factorization, UnknownsAreNamedByTheUsersNumbers) {
  Mesh p = poisson({20, 20, 1});
  p.rows.resize(402);
  p.b.resize(402, 1);
  p.couple(400, 401, 2);
  EXPECT_EQ(run(p, {.method = Method::direct, .reordering = Reordering::graph}).status,
            Status::singular);
  EXPECT_THAT(setup.factor->null_unknown, testing::AnyOf(400, 401));
}

}  // namespace
}  // namespace foxgrid::test
