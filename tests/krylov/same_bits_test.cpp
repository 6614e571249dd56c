// Each solve is compared with the same one on a single CPU rank and thread, with portable kernels.

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

Problem three_unknowns_a_node(std::int64_t nodes) {
  Problem p = springs(3 * nodes, 2);
  for (std::int64_t node = 0; node < nodes; ++node) {
    for (const std::int64_t other : {node + 1, node + 11, node + 130}) {
      for (int e = 0; e < 9 && other < nodes; ++e) {
        p.couple(3 * node + e / 3, 3 * other + e % 3, 1.1 + random_at(other, node, e));
      }
    }
  }
  return p;
}

template <class T>
class SameBits : public testing::Test {
 protected:
  static void expect_same(const Solved& found, const Solved& expected) {
    EXPECT_EQ(found.status, Status::converged);
    EXPECT_EQ(found.iterations, expected.iterations);
    EXPECT_EQ(found.relative_residual, expected.relative_residual);
    EXPECT_TRUE(found.x == expected.x);
  }

  static Solved sparse(const Context& context, const Problem& p, const SolverOptions& options) {
    Solver<T> solver(sparse_matrix<T>(context, p), options);
    return solve(context, solver, p);
  }

  static Solved dense(const Context& context, const Problem& p, const SolverOptions& options,
                      const Layout& layout) {
    Solver<T> solver(dense_matrix<T>(context, p, layout), options);
    return solve(context, solver, p);
  }

  Context alone{MPI_COMM_SELF, {.device = "cpu", .simd = "portable", .threads = 1}};
  Context all{MPI_COMM_WORLD, under_test()};
  const std::vector<SolverOptions> methods{{.preconditioner = Preconditioner::jacobi},
                                           {.preconditioner = Preconditioner::none},
                                           {.method = Method::jacobi, .rtol = 1e-3}};
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(SameBits, Precisions, );

TYPED_TEST(SameBits, SparseOnAnyRanksThreadsAndInstructionSet) {
  for (const Problem& p : {springs(5, 1), springs(20'011, 1), three_unknowns_a_node(700)}) {
    for (const SolverOptions& options : this->methods) {
      const Solved expected = this->sparse(this->alone, p, options);
      EXPECT_LT(relative_residual(p, expected.x), options.rtol.value_or(1.1e-5));
      for (const std::string& simd : instruction_sets()) {
        const Context context(MPI_COMM_WORLD,
                              under_test({.simd = simd, .threads = simd == "portable" ? 1 : 2}));
        this->expect_same(this->sparse(context, p, options), expected);
      }
    }
  }
}

// One load case of a long banded system takes the pass that turns p just ahead of the product,
// and two do not. The entry without a mirror is rounding, but makes a rank send a row that needs no
// ghosts itself.
TYPED_TEST(SameBits, TurningAheadOfTheProductChangesNothing) {
  Mesh mesh = poisson({40, 30, 42});
  mesh.rows[100][40'000] = 1e-11;
  Problem twice = mesh;
  twice.b.insert(twice.b.end(), mesh.b.begin(), mesh.b.end());
  const SolverOptions options{.preconditioner = Preconditioner::jacobi, .rtol = 0.02};
  Solved expected = this->sparse(this->alone, twice, options);
  expected.x.resize(mesh.n());
  for (const int threads : {1, 3}) {
    const Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = threads});
    this->expect_same(this->sparse(context, mesh, options), expected);
  }
}

TEST(ChecksOnThreads, NameTheFirstFaultAsOneThreadDoes) {
  const Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 3});
  const auto refusal_of = [&](const Problem& p) {
    const SolverOptions options{.method = Method::cg, .preconditioner = Preconditioner::none};
    return message_of([&] { Solver<double>(sparse_matrix<double>(context, p), options); });
  };
  Mesh mesh = poisson({30, 30, 30});
  mesh.rows[10][11] *= 1 + 1e-14;
  mesh.rows[7000][12'000] = mesh.rows[12'000][7000] = 0.5;
  mesh.rows[26'000][26'001] = 3;
  EXPECT_THAT(refusal_of(mesh), testing::HasSubstr("A(26001,26002) = 3"));
  mesh.rows[12'500][8000] = 0.25;
  EXPECT_THAT(refusal_of(mesh), testing::HasSubstr("A(8001,12501) = 0, but A(12501,8001) = 0.25"));
  mesh.rows[2000][2000] = mesh.rows[11'000][11'000] = mesh.rows[26'000][26'000] = NAN;
  EXPECT_THAT(refusal_of(mesh), testing::HasSubstr("NaN in the matrix, row 2001,"));
}

TYPED_TEST(SameBits, DenseOnAnyGrid) {
  for (const Problem& p : {springs(3, 1), springs(500, 1, 2)}) {
    for (const SolverOptions& options : {this->methods[0], this->methods[2]}) {
      const Solved expected = this->dense(this->alone, p, options, {});
      EXPECT_LT(relative_residual(p, expected.x, p.columns() - 1), options.rtol.value_or(1.1e-5));
      for (const Grid grid : all_grids(this->all.ranks())) {
        this->expect_same(this->dense(this->all, p, options, {grid}), expected);
      }
      const Context threaded(MPI_COMM_WORLD, under_test({.threads = 2}));
      this->expect_same(this->dense(threaded, p, options, {{}, 7, 5}), expected);
    }
  }
}

TYPED_TEST(SameBits, ASolveDoesNotDependOnEarlierOnes) {
  const Problem p = springs(700, 1);
  Problem other = springs(700, 1, 2);
  for (const SolverOptions& options : this->methods) {
    const Solved expected = this->sparse(this->alone, p, options);
    Solver<TypeParam> solver(sparse_matrix<TypeParam>(this->all, p), options);
    for (const std::size_t values : {1400, 700}) {
      other.b.resize(values, 1);
      other.guess.assign(values, 5);
      const auto stop = [](const Progress& now) { return now.iteration < 1; };
      solve(this->all, solver, other, stop);
      this->expect_same(solve(this->all, solver, p), expected);
    }
  }
}

TYPED_TEST(SameBits, ALoadCaseDoesNotDependOnTheOthers) {
  constexpr std::int64_t rows = 700;
  Problem many = springs(rows, 1, 11);
  std::fill_n(many.b.begin() + rows, rows, 0);
  for (std::int64_t i = 0; i < rows; ++i) many.b[2 * rows + i] = 1e-12;
  for (const SolverOptions& options : this->methods) {
    const Solved together = this->sparse(this->all, many, options);
    for (const std::int64_t c : {0, 1, 2, 10}) {
      const Problem one{many.rows, {many.b.begin() + c * rows, many.b.begin() + (c + 1) * rows}};
      const std::vector<double> x = this->sparse(this->alone, one, options).x;
      EXPECT_TRUE(std::equal(x.begin(), x.end(), together.x.begin() + c * rows)) << c;
    }
  }
}

}  // namespace
}  // namespace foxgrid::test
