// Gauss-Seidel, SOR and weighted Jacobi, beside plain serial loops.
#include <algorithm>
#include <numeric>
#include <set>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// The rows by colour, where each takes the lowest that no earlier neighbour has.
std::vector<std::int64_t> by_colours(const Problem& p) {
  std::vector<int> colour(p.n());
  std::vector<std::set<int>> denied(p.n());
  for (std::int64_t i = 0; i < p.n(); ++i) {
    for (const auto& entry : p.rows[i]) {
      if (entry.first < i) denied[i].insert(colour[entry.first]);
    }
    while (denied[i].contains(colour[i])) ++colour[i];
    for (const auto& entry : p.rows[i]) denied[entry.first].insert(colour[i]);
  }
  std::vector<std::int64_t> order(p.n());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto i, auto j) { return colour[i] < colour[j]; });
  return order;
}

void sweep(const Problem& p, const std::vector<std::int64_t>& order, double omega,
           std::vector<double>& x) {
  for (const std::int64_t i : order) {
    double residual = p.b[i];
    for (const auto& [j, value] : p.rows[i]) residual -= value * x[j];
    x[i] += omega * residual / p.at(i, i);
  }
}

using Sweeps = OnAnyRanks;

TEST_F(Sweeps, MatchASerialSweepIterateByIterate) {
  Mesh one_way{springs(230, 0.1)};
  for (std::int64_t i = 0; i < one_way.n(); i += 3)
    one_way.rows[i][(i * 37 + 101) % one_way.n()] -= 0.05;
  for (const Mesh& mesh : {Mesh{springs(230, 0.1)}, one_way}) {
    for (const bool dense : {false, true}) {
      std::vector<std::int64_t> order = by_colours(mesh);
      if (dense) std::sort(order.begin(), order.end());
      for (const double omega : {1.0, 1.4}) {
        std::vector<double> x(mesh.n());
        for (std::int64_t count = 1; count <= 3; ++count) {
          sweep(mesh, order, omega, x);
          const Method method = omega == 1 ? Method::gauss_seidel : Method::sor;
          const Solved solved =
              run(mesh, {.method = method, .iterations = count, .omega = omega}, dense);
          EXPECT_THAT(solved.x, testing::Pointwise(testing::DoubleNear(1e-13), x))
              << dense << omega << count;
        }
      }
    }
  }
}

TEST_F(Sweeps, SorEstimatesYoungsFactor) {
  constexpr int side = 18;
  const std::int64_t sweeps =
      iterations(poisson({side, side, 1}), {.method = Method::sor, .rtol = 1e-4});
  EXPECT_NEAR(*setup.options.omega, 2 / (1 + std::sin(std::acos(-1) / (side + 1))), 1e-3);
  EXPECT_LT(sweeps, 50);
}

TEST_F(Sweeps, AWeightMakesJacobiConverge) {
  Mesh mesh{springs(120, 1)};
  for (std::int64_t e = 0; e < 3 * mesh.n(); ++e) mesh.rows[e / 3][e / 9 * 3 + e % 3] += 9;
  EXPECT_EQ(run(mesh, {.method = Method::jacobi}).status, Status::diverged);
  const Solved first = run(mesh, {.method = Method::jacobi, .iterations = 1, .omega = 0.5});
  EXPECT_DOUBLE_EQ(first.x[7], 0.5 * mesh.b[7] / mesh.at(7, 7));
  iterations(mesh, {.method = Method::jacobi, .rtol = 1e-3, .estimate_omega = true});
  EXPECT_LT(*setup.options.omega, 1);
}

TEST_F(Sweeps, OmegaIsRefusedWhereItMeansNothing) {
  const auto refusal = [&](const SolverOptions& options) {
    return message_of([&] { run({springs(5, 1)}, options); });
  };
  EXPECT_THAT(refusal({.method = Method::sor, .omega = 2}), HasSubstr("between 0 and 2"));
  EXPECT_THAT(refusal({.method = Method::gauss_seidel, .omega = 1.5}), HasSubstr("omega is for"));
  EXPECT_THAT(refusal({.estimate_omega = true}), HasSubstr("omega is for"));
}

}  // namespace
}  // namespace foxgrid::test
