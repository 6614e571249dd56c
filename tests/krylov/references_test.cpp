// GMRES, BiCGStab and MINRES beside plain serial code in higher precision, and how they break down.
#include <numeric>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

using Values = std::vector<long double>;

class Reference {
 public:
  Reference(const Problem& p, bool with_jacobi) : p_(p), inverse_(p.n(), 1) {
    for (std::int64_t i = 0; with_jacobi && i < p.n(); ++i) inverse_[i] = 1 / p.at(i, i);
  }

  // Generalised conjugate residuals, which have the iterates of GMRES. In the norm of M^-1 they
  // have those of MINRES.
  [[nodiscard]] Values least_residual(int iterations, int restart, bool in_norm_of_m) const {
    Values x(p_.n());
    Values r(p_.b.begin(), p_.b.end());
    std::vector<std::pair<Values, Values>> earlier;
    const auto inner = [&](const Values& u, const Values& v) {
      return dot(u, in_norm_of_m ? precondition(v) : v);
    };
    for (int k = 0; k < iterations; ++k) {
      if (k % restart == 0) earlier.clear();
      Values z = precondition(r);
      Values az = times(z);
      for (const auto& [old, a_old] : earlier) {
        const long double part = inner(az, a_old) / inner(a_old, a_old);
        z = plus(z, -part, old);
        az = plus(az, -part, a_old);
      }
      const long double step = inner(r, az) / inner(az, az);
      x = plus(x, step, z);
      r = plus(r, -step, az);
      earlier.emplace_back(z, az);
    }
    return x;
  }

  [[nodiscard]] Values bicgstab(int iterations) const {
    const Values shadow(p_.b.begin(), p_.b.end());
    Values x(p_.n());
    Values r = shadow;
    Values p = r;
    for (int k = 0; k < iterations; ++k) {
      const long double rho = dot(shadow, r);
      const Values v = times(precondition(p));
      const long double alpha = rho / dot(shadow, v);
      const Values s = plus(r, -alpha, v);
      const Values t = times(precondition(s));
      const long double omega = dot(t, s) / dot(t, t);
      x = plus(plus(x, alpha, precondition(p)), omega, precondition(s));
      r = plus(s, -omega, t);
      p = plus(r, dot(shadow, r) / rho * alpha / omega, plus(p, -omega, v));
    }
    return x;
  }

 private:
  static long double dot(const Values& u, const Values& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0L);
  }
  static Values plus(Values u, long double factor, const Values& v) {
    for (std::size_t i = 0; i < u.size(); ++i) u[i] += factor * v[i];
    return u;
  }
  [[nodiscard]] Values precondition(Values u) const {
    for (std::size_t i = 0; i < u.size(); ++i) u[i] *= inverse_[i];
    return u;
  }
  [[nodiscard]] Values times(const Values& u) const {
    Values product(u.size());
    for (std::int64_t i = 0; i < p_.n(); ++i) {
      for (const auto& [j, value] : p_.rows[i]) product[i] += value * u[j];
    }
    return product;
  }

  const Problem& p_;
  Values inverse_;
};

class Krylov : public OnAnyRanks {
 protected:
  static constexpr int restart = 4;

  static SolverOptions options_for(Method method, Preconditioner preconditioner) {
    SolverOptions options{.method = method, .preconditioner = preconditioner};
    if (method == Method::gmres) options.restart = restart;
    return options;
  }

  static Mesh problem_for(Method method) {
    if (method != Method::minres) return swirl(15, 4);
    Mesh mesh = helmholtz(15, 0.3);
    for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.rows[i][i] += 0.2 * random_at(5, i);
    return mesh;
  }
};

TEST_F(Krylov, EachMethodFollowsItsReferenceIterateByIterate) {
  for (const Method method : {Method::gmres, Method::bicgstab, Method::minres}) {
    const Mesh mesh = problem_for(method);
    for (int count = 1; count <= 2 * restart + 1; ++count) {
      const bool with_jacobi = count % 3 > 0;
      const Reference reference(mesh, with_jacobi);
      const Values x =
          method == Method::bicgstab
              ? reference.bicgstab(count)
              : reference.least_residual(count, method == Method::gmres ? restart : count,
                                         method == Method::minres);
      SolverOptions options =
          options_for(method, with_jacobi ? Preconditioner::jacobi : Preconditioner::none);
      options.iterations = count;
      EXPECT_THAT(
          run(mesh, options, /*dense=*/count % 4 == 0).x,
          testing::Pointwise(testing::DoubleNear(1e-10), std::vector<double>(x.begin(), x.end())))
          << to_string(method) << ' ' << count;
    }
  }
}

TEST_F(Krylov, AnyPreconditionerPairsWithAnyMethod) {
  const Mesh definite = beam({6, 2, 2});
  const Mesh flow = swirl(21, 4);
  std::map<Method, std::int64_t> with_jacobi;
  for (const Method method : {Method::gmres, Method::bicgstab})
    with_jacobi[method] = iterations(
        flow, {.method = method, .preconditioner = Preconditioner::jacobi, .rtol = 1e-3});
  for (const auto kind : {Preconditioner::block_jacobi, Preconditioner::ssor, Preconditioner::ilu,
                          Preconditioner::amg, Preconditioner::direct}) {
    SCOPED_TRACE(to_string(kind));
    const std::int64_t of_cg = iterations(definite, {.preconditioner = kind, .rtol = 1e-4});
    EXPECT_LE(
        iterations(definite, {.method = Method::minres, .preconditioner = kind, .rtol = 1e-4}),
        of_cg + 2);
    for (const Method method : {Method::gmres, Method::bicgstab}) {
      EXPECT_LE(
          iterations(flow, {.method = method, .preconditioner = kind, .rtol = 1e-3}),
          kind == Preconditioner::block_jacobi ? with_jacobi[method] : with_jacobi[method] * 2 / 3);
    }
  }
}

TEST_F(Krylov, LoadCasesDoNotDisturbEachOther) {
  for (const Method method : {Method::gmres, Method::bicgstab, Method::minres}) {
    Mesh one{springs(150, 1)};
    Mesh three = one;
    three.b.resize(3 * one.n());  // the second is zero
    for (std::int64_t i = 0; i < one.n(); ++i) three.b[2 * one.n() + i] = 1 + 1e-4 * one.b[i];
    SolverOptions options = options_for(method, Preconditioner::jacobi);
    options.rtol = 1e-5;
    const Solved all = run<float>(three, options);
    const Solved first = run<float>(one, options);
    EXPECT_EQ(all.status, Status::converged) << all.message;
    EXPECT_TRUE(std::equal(first.x.begin(), first.x.end(), all.x.begin()));
    EXPECT_LE(relative_residual(three, all.x, 2), 1.1e-5);
  }
}

TEST_F(Krylov, TheyWorkMatrixFree) {
  for (const Method method : {Method::gmres, Method::bicgstab, Method::minres, Method::automatic}) {
    // Each rank has a few separate pairs of unknowns, whose matrix is indefinite.
    const double lower = method == Method::minres ? 2 : 3;
    const auto multiply = [&](std::span<const double> x, std::span<double> y) {
      for (std::size_t i = 0; i < x.size(); i += 2)
        std::tie(y[i], y[i + 1]) = std::pair{x[i] + 2 * x[i + 1], lower * x[i] + x[i + 1]};
    };
    Solver<double> solver(context, {.local_rows = 4, .multiply = multiply}, {.method = method});
    const std::vector<double> expected{1, 2, -3, 5};
    std::vector<double> b(4);
    std::vector<double> x(4);
    multiply(expected, b);
    const SolveResult result = solver.solve(b, x);
    EXPECT_EQ(result.status, Status::converged) << result.message;
    EXPECT_FALSE(result.backward_error);
    EXPECT_THAT(x, testing::Pointwise(testing::DoubleNear(1e-10), expected));
  }
}

TEST_F(Krylov, FlexibleGmresTakesAPreconditionerThatChanges) {
  const Mesh mesh = swirl(9, 2);
  int calls = 0;
  const auto apply = [&](std::span<const double> r, std::span<double> z) {
    ++calls;
    for (std::size_t i = 0; i < r.size(); ++i)
      z[i] = r[i] * (1 + 0.3 * random_at(calls, static_cast<std::int64_t>(i)));
  };
  Solver<double> solver(sparse_matrix<double>(context, mesh),
                        {.method = Method::gmres, .restart = 100}, {}, {.apply = apply});
  const Solved solved = solve(context, solver, mesh);
  EXPECT_LE(relative_residual(mesh, solved.x), 1e-8);
  EXPECT_LE(solved.iterations, mesh.n());
}

TEST_F(Krylov, BreakdownsAreHandledOrNamed) {
  const Mesh rotation{{{{{1, 1}}, {{0, -1}}}, {1, 0}}};
  const Solved stuck = run(rotation, options_for(Method::bicgstab, Preconditioner::none));
  EXPECT_EQ(stuck.status, Status::breakdown);
  EXPECT_THAT(stuck.message, HasSubstr("BiCGStab broke down in iteration 1"));
  EXPECT_EQ(iterations(rotation, options_for(Method::gmres, Preconditioner::none)), 2);
  const Solved stalled = run(
      rotation, {.method = Method::gmres, .preconditioner = Preconditioner::none, .restart = 1});
  EXPECT_EQ(stalled.status, Status::stagnated);
  EXPECT_THAT(stalled.message, HasSubstr("GMRES makes no more progress"));

  // Its first step clears the only row with a load, so the next rho is zero.
  Mesh held = swirl(5, 1);
  held.rows[0] = {{0, 1}};
  held.b.assign(held.n(), 0);
  held.b[0] = 1;
  iterations(held, options_for(Method::bicgstab, Preconditioner::none));

  const Mesh singular{{{{{0, 1}, {1, 2}}, {{0, 4}, {1, 8}}}, {2, -1}}};
  EXPECT_EQ(run(singular, options_for(Method::gmres, Preconditioner::none)).status,
            Status::breakdown);

  const auto negate = [](std::span<const double> r, std::span<double> z) {
    std::transform(r.begin(), r.end(), z.begin(), std::negate());
  };
  const Mesh mesh = problem_for(Method::minres);
  Solver<double> solver(sparse_matrix<double>(context, mesh), {.method = Method::minres}, {},
                        {.apply = negate});
  EXPECT_THAT(solve(context, solver, mesh).message, HasSubstr("preconditioner is not positive"));
}

TEST_F(Krylov, AFixedCountGoesOnPastTheSolution) {
  for (const Method method : {Method::gmres, Method::bicgstab, Method::minres}) {
    const Solved solved = run({{{{{0, 2}}}, {1}}}, {.method = method, .iterations = 40});
    EXPECT_EQ(solved.status, Status::ok);
    EXPECT_EQ(solved.iterations, 40);
    EXPECT_EQ(solved.x[0], 0.5);
  }
}

TEST_F(Krylov, WhatTheMathematicsForbidsIsRefused) {
  const auto refusal = [&](const Mesh& mesh, const SolverOptions& options) {
    return message_of([&] { run(mesh, options); });
  };
  const Mesh saddle{{{{{0, 1}, {1, 1}}, {{0, 1}}}, {1, 1}}};
  EXPECT_THAT(refusal(swirl(3, 1), {.method = Method::minres}), HasSubstr("as MINRES needs"));
  EXPECT_THAT(refusal(swirl(3, 1), {}), HasSubstr("--method auto"));
  EXPECT_THAT(refusal(saddle, options_for(Method::minres, Preconditioner::ilu)),
              HasSubstr("needs a positive definite preconditioner"));
  EXPECT_THAT(refusal(saddle, options_for(Method::gmres, Preconditioner::ssor)),
              HasSubstr("missing diagonal in row 2"));
  EXPECT_THAT(refusal(saddle, {.method = Method::gmres, .restart = 0}), HasSubstr("between 1 and"));
  EXPECT_THAT(refusal(saddle, {.method = Method::minres, .restart = 5}),
              HasSubstr("is for --method gmres"));
  EXPECT_LE(iterations(saddle, options_for(Method::minres, Preconditioner::jacobi)), 2);
  EXPECT_EQ(iterations(saddle, options_for(Method::gmres, Preconditioner::ilu)), 1);
}

}  // namespace
}  // namespace foxgrid::test
