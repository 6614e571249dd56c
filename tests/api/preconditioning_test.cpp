// A preconditioner that is applied alone, or that comes from elsewhere.
#include <numeric>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

class OtherPreconditioners : public OnAnyRanks {
 protected:
  static constexpr SolverOptions amg{.preconditioner = Preconditioner::amg};

  [[nodiscard]] std::vector<double> own_part(const std::vector<double>& all) const {
    return {all.begin() + own.first, all.begin() + own.last};
  }

  [[nodiscard]] static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    double sum = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
  }

  // The iterations of a solve that must converge.
  std::int64_t iterations_of(Solver<double>& solver, const Mesh& system) {
    const Solved solved = solve(context, solver, system);
    EXPECT_EQ(solved.status, Status::converged) << solved.message;
    EXPECT_LE(relative_residual(system, solved.x), 1.1e-8);
    return solved.iterations;
  }

  // The mesh's matrix in other units, with weak links that reach further.
  [[nodiscard]] Mesh widened() const {
    Mesh wide = mesh;
    for (std::int64_t i = 2; i < wide.n(); ++i) wide.couple(i, i - 2, i % 30 >= 2 ? 0.1 : 0);
    for (auto& row : wide.rows) {
      for (auto& entry : row) entry.second *= 1e6;
    }
    return wide;
  }

  Mesh mesh = poisson({30, 24, 1});
  detail::Range own = own_rows(context, mesh.n());
  SparseMatrix<double> a = sparse_matrix<double>(context, mesh);
};

TEST_F(OtherPreconditioners, JacobiAloneDividesByTheDiagonalInTheCallersOrderAndUnits) {
  Problem p = springs(mesh.n(), 1e7);
  const std::vector<Support> held{{5, 9}};
  Solver<double> solver(sparse_matrix<double>(context, p),
                        {.preconditioner = Preconditioner::jacobi, .reordering = Reordering::graph},
                        {.supports = std::span(held).first(context.rank() == 0 ? 1 : 0)});
  std::vector<double> z = own_part(p.b);
  solver.precondition(z, z);
  for (std::int64_t i = own.first; i < own.last; ++i)
    EXPECT_DOUBLE_EQ(z[i - own.first], i == 5 ? 0 : p.b[i] / p.at(i, i));
}

TEST_F(OtherPreconditioners, MultigridAloneServesTheCallersOwnCg) {
  Solver<double> solver(a, amg);
  std::vector<double> r = own_part(mesh.b);
  std::vector<double> z(r.size());
  std::vector<double> p(r.size());
  std::vector<double> q(r.size());
  const double target = 1e-16 * dot(r, r);
  std::int64_t count = 0;
  for (double last_rz = 1; dot(r, r) > target && count < 100; ++count) {
    solver.precondition(r, z);
    const double rz = dot(r, z);
    for (std::size_t i = 0; i < p.size(); ++i) p[i] = z[i] + rz / last_rz * p[i];
    solver.multiply(p, q);
    const double alpha = rz / dot(p, q);
    for (std::size_t i = 0; i < r.size(); ++i) r[i] -= alpha * q[i];
    last_rz = rz;
  }
  EXPECT_EQ(count, iterations_of(solver, mesh));
}

TEST_F(OtherPreconditioners, TheCallersFunctionSeesItsOwnRows) {
  Solver<double> inner(a, amg);
  Solver<double> outer(a, {.reordering = Reordering::graph}, {},
                       {.apply = [&](auto r, auto z) { inner.precondition(r, z); }});
  EXPECT_EQ(iterations_of(outer, mesh), iterations_of(inner, mesh));
  outer.update(a);
  EXPECT_EQ(iterations_of(outer, mesh), iterations_of(inner, mesh));
}

TEST_F(OtherPreconditioners, OneMadeFromANearbyMatrixHasTheSameBitsOnAnyRanks) {
  const Mesh wide = widened();
  const auto on = [&](const Context& ranks) {
    const SparseMatrix<double> near = sparse_matrix<double>(ranks, mesh);
    Solver<double> solver(sparse_matrix<double>(ranks, wide),
                          {.preconditioner = Preconditioner::amg, .reordering = Reordering::graph},
                          {}, {&near});
    EXPECT_GT(solver.setup().levels, 1);
    return solve(ranks, solver, wide);
  };
  const Solved solved = on(context);
  EXPECT_LE(relative_residual(wide, solved.x), 1.1e-8);
  EXPECT_LT(solved.iterations, 20);
  EXPECT_TRUE(solved.x == on(alone).x);
}

TEST_F(OtherPreconditioners, ItsMatrixTakesNewValuesByItself) {
  Mesh poor = mesh;
  for (std::int64_t i = 0; i < poor.n(); ++i) poor.rows[i][i] += 50;
  const SparseMatrix<double> p = sparse_matrix<double>(context, poor);
  Solver<double> solver(a, amg, {}, {&p});
  const std::int64_t with_poor = iterations_of(solver, mesh);
  solver.update(a, Reuse::rebuild);
  EXPECT_EQ(iterations_of(solver, mesh), with_poor);
  solver.update_preconditioner(a, Reuse::rebuild);
  EXPECT_LT(3 * iterations_of(solver, mesh), with_poor);
}

TEST_F(OtherPreconditioners, AMatrixFreeOperatorTakesEitherKind) {
  const Mesh wide = widened();
  Solver<double> multiplier(sparse_matrix<double>(context, wide));
  const MatrixFree<double> product{own.size(), [&](auto x, auto y) { multiplier.multiply(x, y); }};
  Solver<double> from_matrix(context, product, amg, {}, {&a});
  Solver<double> inner(a, amg);
  Solver<double> from_function(context, product, {}, {},
                               {.apply = [&](auto r, auto z) { inner.precondition(r, z); }});
  EXPECT_LT(iterations_of(from_matrix, wide), 20);
  EXPECT_EQ(iterations_of(from_function, wide), iterations_of(from_matrix, wide));
}

TEST_F(OtherPreconditioners, WhatCannotWorkIsRefusedOrReported) {
  const auto negate = [](auto r, auto z) {
    std::transform(r.begin(), r.end(), z.begin(), std::negate());
  };
  const SparseMatrix<double> small = sparse_matrix<double>(context, springs(9, 1));
  const auto refusal = [&](const SolverOptions& options, const Preconditioning<double>& from) {
    return message_of([&] { Solver<double>(a, options, {}, from); });
  };
  EXPECT_THAT(refusal({}, {&small}), HasSubstr("size mismatch"));
  EXPECT_THAT(refusal({}, {&a, negate}), HasSubstr("not both"));
  EXPECT_THAT(refusal(amg, {.apply = negate}), HasSubstr("not both"));
  EXPECT_THAT(refusal({.method = Method::sor}, {&a}), HasSubstr("takes no preconditioner"));
  EXPECT_THAT(message_of([&] { Solver<double>(a).update_preconditioner(a); }),
              HasSubstr("no matrix of its own"));

  Solver<double> idle(a, {}, {},
                      {.apply = [](auto /*r*/, auto z) { std::fill(z.begin(), z.end(), 0); }});
  const Solved solved = solve(context, idle, mesh);
  EXPECT_GT(solved.status, Status::ok);
  EXPECT_THAT(solved.message, HasSubstr("preconditioner"));
}

}  // namespace
}  // namespace foxgrid::test
