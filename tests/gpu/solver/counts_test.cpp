// What the solvers and Fox ask of the GPU, as the stand-in counts it.
#include "gpu/standin/standin.hpp"
#include "kernels/iteration.hpp"
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

template <class Work>
standin::Counters counted(const Work& work) {
  standin::counters() = {};
  work();
  return standin::counters();
}

class Counts : public testing::Test {
 protected:
  standin::Counters of_batches(std::int64_t batches, Method method) {
    Solver<double> solver(sparse_matrix<double>(context, problem),
                          {.method = method, .iterations = batches * detail::batch_length});
    return counted([&] { EXPECT_EQ(solve(context, solver, problem).status, Status::ok); });
  }

  Context context{MPI_COMM_WORLD, under_test()};
  Problem problem = springs(700, 0.01);
  const bool stays_on_gpu = context.ranks() == 1 || context.resources().transport == "nccl";
};

TEST_F(Counts, TheSuitesRunOnWhatWasAskedFor) {
  EXPECT_EQ(context.resources().device, "cuda");
  EXPECT_EQ(context.resources().transport, under_test().transport);
}

TEST_F(Counts, ABatchIsOneGraphAndOneLookByTheHost) {
  for (const Method method : {Method::cg, Method::jacobi}) {
    of_batches(1, method);  // MPI gets its pinned memory on first use
    const standin::Counters one = of_batches(1, method);
    const standin::Counters three = of_batches(3, method);
    EXPECT_EQ(three.allocations, one.allocations);
    if (!stays_on_gpu) continue;
    EXPECT_EQ(three.graph_launches - one.graph_launches, 2);
    EXPECT_EQ(three.bytes_to_host - one.bytes_to_host, 2 * sizeof(detail::Iteration));
    // A graph can hold neither an allocation nor a wait by the host.
    const standin::Counters& batch = standin::last_graph();
    EXPECT_EQ(three.kernels - one.kernels, 2 * batch.kernels);
    EXPECT_EQ(batch.copies, 0);
    if (context.ranks() == 1) {
      EXPECT_EQ(batch.kernels, 3 * detail::batch_length);
    } else {
      EXPECT_GE(batch.nccl_launches, detail::batch_length);
    }
  }
}

TEST_F(Counts, FoxOverNcclCopiesNothingToTheHost) {
  for (const Grid grid : all_grids(context.ranks())) {
    const DenseMatrix<double> a(context, 60, 60, {grid});
    DenseMatrix<double> c(context, 60, 60, {grid});
    const std::int64_t bytes = counted([&] { gemm(1, a, a, 0, c); }).bytes_to_host;
    EXPECT_EQ(bytes == 0, stays_on_gpu) << bytes;
  }
}

}  // namespace
}  // namespace foxgrid::test
