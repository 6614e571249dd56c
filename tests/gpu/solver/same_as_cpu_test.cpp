// Short runs of each of the GPU's kernels beside the CPU. The mutants must fail these.
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

template <class T>
class BesideTheCpu : public testing::Test {
 protected:
  Solved run(const Context& context, const Problem& p, bool dense, const SolverOptions& options) {
    Solver<T> solver = dense ? Solver<T>(dense_matrix<T>(context, p), options)
                             : Solver<T>(sparse_matrix<T>(context, p), options);
    return solve(context, solver, p);
  }

  void expect_same_bits(const Problem& p, bool dense, SolverOptions options) {
    const Solved found = run(gpu, p, dense, options);
    options.kernel = Kernel::automatic;
    const Solved expected = run(cpu, p, dense, options);
    EXPECT_EQ(found.status, expected.status);
    EXPECT_EQ(found.iterations, expected.iterations);
    EXPECT_EQ(found.relative_residual, expected.relative_residual);
    EXPECT_TRUE(found.x == expected.x);
  }

  Context cpu{MPI_COMM_SELF, {.device = "cpu", .threads = 1}};
  Context gpu{MPI_COMM_WORLD, {.device = "cuda", .transport = under_test().transport}};
};

using BothPrecisions = testing::Types<float, double>;
TYPED_TEST_SUITE(BesideTheCpu, BothPrecisions, );

TYPED_TEST(BesideTheCpu, SparseKernelsHaveItsBits) {
  const Problem p = springs(6500, 4, 2);  // leaves of two and three warps
  this->expect_same_bits(p, false, {.preconditioner = Preconditioner::jacobi, .rtol = 1e-2});
  this->expect_same_bits(p, false, {.method = Method::jacobi, .iterations = 3});
}

TYPED_TEST(BesideTheCpu, ThePreconditionersKernelsHaveItsBits) {
  this->expect_same_bits(
      springs(500, 4, 2), false,
      {.method = Method::pipelined_cg, .preconditioner = Preconditioner::ssor, .iterations = 3});
  if constexpr (std::is_same_v<TypeParam,
                               double>) {  // so many rows get a cycle in single precision
    this->expect_same_bits(springs(20'011, 4), false,
                           {.preconditioner = Preconditioner::amg, .iterations = 2});
  }
}

TYPED_TEST(BesideTheCpu, TheRowAndSharedKernelsHaveItsBits) {
  const Problem p = springs(211, 4, 2);
  for (const Kernel kernel : {Kernel::row, Kernel::shared}) {
    this->expect_same_bits(p, true, {.rtol = 1e-2, .kernel = kernel});
    this->expect_same_bits(p, true, {.method = Method::jacobi, .iterations = 3, .kernel = kernel});
  }
}

TYPED_TEST(BesideTheCpu, TheWarpKernelHasItsOwnBitsOnAnyGrid) {
  const Problem p = springs(101, 40);
  const Context lone(MPI_COMM_SELF, {.device = "cuda"});
  for (const Method method : {Method::cg, Method::jacobi}) {
    const SolverOptions options{.method = method, .rtol = 1e-5, .kernel = Kernel::warp};
    const Solved solved = this->run(this->gpu, p, true, options);
    EXPECT_EQ(solved.status, Status::converged);
    EXPECT_LE(relative_residual(p, solved.x), 1.1e-5);
    EXPECT_TRUE(solved.x == this->run(lone, p, true, options).x);
  }
}

}  // namespace
}  // namespace foxgrid::test
