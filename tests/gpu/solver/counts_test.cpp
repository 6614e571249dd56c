// What the solvers and Fox ask of the GPU, as the stand-in counts it.
#include <numeric>

#include "api/session.hpp"
#include "gpu/standin/standin.hpp"
#include "kernels/buffer.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "kernels/vector/iteration.hpp"
#include "mpi/runtime.hpp"
#include "support/meshes.hpp"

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

TEST_F(Counts, GpuVectorsAndTheGraphStayOnTheGpuFromSolveToSolve) {
  if (!stays_on_gpu) GTEST_SKIP() << "MPI needs the host";
  const detail::Site site = detail::Access::session(context)->site();
  const auto second_solve = [&](std::int64_t rows) {
    const SparseMatrix<double> a = sparse_matrix<double>(context, springs(rows, 1));
    const std::vector<Support> held{{3, 1}};
    Solver<double> solver(a, {.iterations = 5, .reordering = Reordering::graph},
                          {.supports = held});
    const std::vector<double> ones(own_rows(context, rows).size(), 1);
    auto b = detail::uploaded(site.device, ones, site.on);
    auto x = detail::uploaded(site.device, ones, site.on);
    const auto solve_on_gpu = [&] {
      const GpuSpan<double> on_gpu(x.span().data(), x.size());
      EXPECT_EQ(solver.solve(GpuSpan<double>(b.span().data(), b.size()), on_gpu).iterations, 5);
      solver.precondition(on_gpu, on_gpu);
    };
    solver.update(a);
    EXPECT_EQ(counted(solve_on_gpu).graphs, 1);
    solver.update(a);
    return counted(solve_on_gpu);
  };
  const standin::Counters small = second_solve(400);
  EXPECT_EQ(small.graphs, 0);
  EXPECT_EQ(small.allocations, 0);
  EXPECT_EQ(second_solve(1500).bytes_to_host, small.bytes_to_host);
}

TEST_F(Counts, MultigridRunsAtMostOneIterationTooMany) {
  if (!stays_on_gpu) GTEST_SKIP() << "there is no graph";
  const Mesh mesh = poisson({30, 20, 1});
  Solver<double> solver(sparse_matrix<double>(context, mesh),
                        {.preconditioner = Preconditioner::amg});
  std::int64_t iterations = 0;
  const std::int64_t launches =
      counted([&] { iterations = solve(context, solver, mesh).iterations; }).graph_launches;
  EXPECT_LT(iterations, 16);
  EXPECT_EQ(launches, (iterations + 1) / 2);
}

// Each further level reads back a few counts, and the coarsest is fetched whole. A list with four
// bytes for each further row would be over twice these limits.
TEST(CountsOfOneGpu, MultigridsSetUpAndRefreshCopyBackNoListOfRows) {
  const Context lone(MPI_COMM_SELF, {.device = "cuda"});
  const auto bytes_for = [&](const Mesh& mesh) {
    const SparseMatrix<double> a = sparse_matrix<double>(lone, mesh);
    return counted([&] {
             Solver<double> solver(a, {.preconditioner = Preconditioner::amg},
                                   structure_of(lone, mesh));
             solver.update(a, Reuse::refresh);
             EXPECT_GT(solver.setup().levels, 2);
           })
        .bytes_to_host;
  };
  EXPECT_LT(bytes_for(poisson({64'000, 1, 1})) - bytes_for(poisson({4'000, 1, 1})), 20'000);
  EXPECT_LT(bytes_for(beam({3200, 1, 1})) - bytes_for(beam({300, 1, 1})), 60'000);
}

// A block converts the sums that it reads once, and adds at most a few words to each of the others.
TEST(CountsOfOneGpu, ExactSumsArePaidForByEachResidentBlockAndNotByEachLeaf) {
  const Context lone(MPI_COMM_SELF, {.device = "cuda"});
  const Problem problem = springs(5700, 0.01);  // 60 leaves
  const std::int64_t resident = standin::machine().multiprocessors;
  const auto work_of = [&](std::int64_t iterations) {
    Solver<double> solver(sparse_matrix<double>(lone, problem),
                          {.preconditioner = Preconditioner::jacobi, .iterations = iterations});
    standin::kernel_work() = {};
    solve(lone, solver, problem);
    return standin::kernel_work();
  };
  const standin::KernelWork one = work_of(1);
  const standin::KernelWork two = work_of(2);
  constexpr std::int64_t sums = 3;
  constexpr std::int64_t most_words = 4;
  constexpr std::int64_t counters_of_readers = 2;
  EXPECT_GE(two.atomics - one.atomics, resident * sums);
  EXPECT_LE(two.atomics - one.atomics, resident * (sums * most_words + counters_of_readers));
  EXPECT_LT(two.blocks, 2 * resident * two.grids);
}

TEST(CountsOfOneGpu, FewLongRowsGetABlockForEachSlice) {
  detail::Runtime runtime(MPI_COMM_SELF, {.device = "cuda"});
  detail::SparseKernels<double>& kernels = *runtime.device().kernels<double>().sparse;
  const detail::Leaves leaves{detail::leaf_unit, detail::leaf_unit};
  detail::Buffer<double> memory = detail::zeroed<double>(runtime.device(), 1000, runtime.compute());
  const auto blocks_for_row_of = [&](std::int64_t entries) {
    std::vector<std::int32_t> columns(entries);
    std::iota(columns.begin(), columns.end(), 0);
    const auto a = kernels.build(
        {std::vector<std::int64_t>{0, entries}, columns, std::vector<double>(entries, 1)}, 1,
        leaves, std::vector<std::int32_t>{0});
    standin::kernel_work() = {};
    kernels.multiply(*a, {0, 1}, {memory.span().subspan(200, 800), 800, 1},
                     {.fusion = detail::Fusion::update,
                      .leaves = leaves,
                      .y = {memory.span(), leaves.padded_rows, 1}},
                     runtime.compute());
    runtime.compute().synchronize();
    return standin::kernel_work().blocks;
  };
  EXPECT_EQ(blocks_for_row_of(27), 1);
  EXPECT_EQ(blocks_for_row_of(400), 3);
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
