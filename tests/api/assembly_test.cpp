// The ways in which a caller's matrix comes in: as CSR, as elements, and as a product.
#include <array>
#include <numeric>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

constexpr int ring = 500;

// Element e joins three unknowns of a ring. Its matrix is not symmetric, to show a transposition.
std::array<int, 3> ring_unknowns(int e) { return {(e + 7) % ring, e, (e + 1) % ring}; }

double ring_entry(int e, int i, int j) { return (i == j ? 9 : 0) + random_at(e, i, j); }

class Assembly : public testing::Test {
 protected:
  static void add(Assembler<double>& assembler, int e, int base) {
    std::array<int, 3> unknowns = ring_unknowns(e);
    std::array<double, 9> matrix{};
    for (int at = 0; at < 9; ++at) matrix[at] = ring_entry(e, at / 3, at % 3);
    for (int& unknown : unknowns) unknown += base;
    assembler.add({unknowns, base}, matrix, std::span(matrix).first(3));
  }

  static Solved solved(const Context& ranks, const SparseMatrix<double>& a, const Problem& p) {
    Solver<double> solver(a, {.method = Method::jacobi});
    return solve(ranks, solver, p);
  }

  Context alone{MPI_COMM_SELF, {.device = "cpu", .threads = 1}};
  Context context{MPI_COMM_WORLD, under_test()};
};

TEST_F(Assembly, SumsHaveTheSameBitsWhoeverAddsTheElements) {
  Problem expected{decltype(Problem::rows)(ring), std::vector<double>(ring)};
  Assembler<double> in_order(alone, ring);
  Assembler<double> scattered(context, ring);
  for (int e = 0; e < ring; ++e) {
    const std::array<int, 3> unknowns = ring_unknowns(e);
    for (int at = 0; at < 9; ++at) {
      expected.rows[unknowns[at / 3]][unknowns[at % 3]] += ring_entry(e, at / 3, at % 3);
      if (at < 3) expected.b[unknowns[at]] += ring_entry(e, 0, at);
    }
    add(in_order, e, 0);
    const auto adder = static_cast<int>(detail::scramble(e) % context.ranks());
    if (adder == context.rank()) add(scattered, ring - 1 - e, 1);
  }
  const std::vector<double> load = in_order.load(ring);
  EXPECT_THAT(load, testing::Pointwise(testing::DoubleNear(1e-14), expected.b));
  const detail::Range own = own_rows(context, ring);
  EXPECT_EQ(scattered.load(own.size()),
            std::vector(load.begin() + own.first, load.begin() + own.last));
  const Solved found = solved(context, scattered.matrix(), expected);
  EXPECT_LE(relative_residual(expected, found.x), 1.01e-8);
  EXPECT_TRUE(found.x == solved(alone, in_order.matrix(), expected).x);
}

TEST_F(Assembly, AnUnknownBelowTheBaseIsLeftOut) {
  Assembler<double> assembler(context, 1);
  if (context.rank() == 0) {
    assembler.add(std::array{-1, 0}, std::array{1.0, 2.0, 3.0, 4.0}, std::array{5.0, 6.0});
  }
  std::vector<double> x = assembler.load(context.rank() == 0 ? 1 : 0);
  EXPECT_EQ(Solver<double>(assembler.matrix()).solve(x, x).status, Status::converged);
  EXPECT_THAT(x, testing::Each(1.5));
}

TEST_F(Assembly, ABadElementOnOneRankThrowsOnAll) {
  const auto refusal = [&](const std::vector<int>& unknowns, const std::vector<double>& matrix) {
    Assembler<double> assembler(context, 4);
    assembler.add(std::array{0}, std::array{1.0});
    if (context.rank() == context.ranks() - 1) assembler.add(unknowns, matrix);
    return message_of([&] { static_cast<void>(assembler.matrix()); });
  };
  EXPECT_EQ(refusal({4}, {1}), "element 2 of rank " + std::to_string(context.ranks() - 1) +
                                   ": it has the unknown 4, but the last is 3");
  EXPECT_THAT(refusal({1, 2}, {1, 2}), HasSubstr("2 unknowns, 2 values"));
  EXPECT_THAT(refusal({1}, {std::nan("")}), HasSubstr("NaN"));
  EXPECT_THAT(message_of([&] { static_cast<void>(Assembler<float>(context, 99).load(1)); }),
              HasSubstr("the load has 99 rows"));
}

// Each rank gathers all of x, which is enough for a test.
class WithoutAMatrix : public Assembly {
 protected:
  MatrixFree<double> product_of(const Problem& p, bool with_diagonal) {
    const detail::Range own = own_rows(context, p.n());
    diagonal.clear();
    for (auto i = own.first; with_diagonal && i < own.last; ++i) diagonal.push_back(p.at(i, i));
    const auto multiply = [this, &p, own](std::span<const double> x, std::span<double> y) {
      ++products;
      std::vector<double> all(p.n());
      std::copy(x.begin(), x.end(), all.begin() + own.first);
      MPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(p.n()), MPI_DOUBLE, MPI_SUM,
                    MPI_COMM_WORLD);
      for (std::int64_t i = 0; i < own.size(); ++i) {
        y[i] = 0;
        for (const auto& [j, value] : p.rows[own.first + i]) y[i] += value * all[j];
      }
    };
    return {.local_rows = own.size(), .multiply = multiply, .diagonal = diagonal};
  }

  std::vector<double> diagonal;
  std::int64_t products = 0;
};

TEST_F(WithoutAMatrix, EachMethodConvergesAsItDoesWithOne) {
  const Problem p = springs(333, 4, 2);
  for (const Method method : {Method::cg, Method::pipelined_cg, Method::jacobi}) {
    Solver<double> stored(sparse_matrix<double>(context, p),
                          {.method = method, .preconditioner = Preconditioner::jacobi});
    Solver<double> free(context, product_of(p, true), {.method = method});
    const Solved solved = solve(context, free, p);
    EXPECT_EQ(solved.status, Status::converged);
    EXPECT_LE(relative_residual(p, solved.x, 1), 1.01e-8);
    EXPECT_EQ(solved.iterations, solve(context, stored, p).iterations);
  }
}

TEST_F(WithoutAMatrix, CgTakesOneProductAnIterationAndOneToCheck) {
  const Problem p = springs(333, 4);
  Solver<double> solver(context, product_of(p, false));
  EXPECT_EQ(solver.setup().options.preconditioner, Preconditioner::none);
  const Solved solved = solve(context, solver, p);
  EXPECT_LE(relative_residual(p, solved.x), 1.01e-8);
  EXPECT_EQ(products, solved.iterations + 1);
}

TEST_F(WithoutAMatrix, WhatNeedsEntriesIsRefused) {
  const Problem p = springs(50, 4);
  const auto refusal = [&](const MatrixFree<double>& a, const SolverOptions& options) {
    return message_of([&] { Solver<double>(context, a, options); });
  };
  MatrixFree<double> a = product_of(p, false);
  EXPECT_THAT(refusal(a, {.preconditioner = Preconditioner::amg}), HasSubstr("has no entries"));
  EXPECT_THAT(refusal(a, {.method = Method::cholesky}), HasSubstr("has no entries"));
  EXPECT_THAT(refusal(a, {.method = Method::jacobi}), HasSubstr("needs the operator's diagonal"));
  if (context.rank() == context.ranks() - 1) a.multiply = {};
  EXPECT_THAT(refusal(a, {}), HasSubstr("has no product"));
}

TEST_F(Assembly, AWrongOperandOnOneRankThrowsOnAll) {
  const Context other(MPI_COMM_WORLD, under_test());
  const DenseMatrix<double> a(context, 4, 4);
  const DenseMatrix<double> wide(context, 4, 5);
  const DenseMatrix<double> foreign(other, 4, 4);
  DenseMatrix<double> c(context, 4, 4);
  const auto refusal = [&](const DenseMatrix<double>& wrong) {
    return message_of([&] { gemm(1, context.rank() == context.ranks() - 1 ? wrong : a, a, 0, c); });
  };
  EXPECT_THAT(refusal(wide), HasSubstr("size mismatch"));
  EXPECT_THAT(refusal(foreign), HasSubstr("one context"));
  EXPECT_THAT(refusal(c), HasSubstr("one of the factors"));
}

TEST_F(Assembly, TwoHalvesOfACommunicatorSolveAtOnce) {
  const int half = context.rank() % 2;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, half, 0, &comm);
  // The caller's own traffic, which would take any message of ours.
  int token = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);

  const Context own_half(comm, under_test());
  const Problem p = springs(700 + 300 * half, 0.1 + half);
  const detail::Range own = own_rows(own_half, p.n());
  std::vector<double> x(own.size());
  Solver<double> solver(sparse_matrix<double>(own_half, p));
  EXPECT_EQ(solver.solve(std::span(p.b).subspan(own.first, own.size()), x).status,
            Status::converged);
  Solver<double> reference(sparse_matrix<double>(alone, p));
  const std::vector<double> expected = solve(alone, reference, p).x;
  EXPECT_TRUE(std::equal(x.begin(), x.end(), expected.begin() + own.first));

  MPI_Send(&half, 1, MPI_INT, own_half.rank(), 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(token, half);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace foxgrid::test
