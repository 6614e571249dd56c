// The public API on a GPU, against the same calls on the host.
#include <numeric>

#include "api/session.hpp"
#include "foxgrid/primitives.cuh"
#include "primitives/arrays.hpp"
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

struct IsOdd {
  FOXGRID_HOST_DEVICE bool operator()(int item) const { return item % 2 != 0; }
};

class GpuApi : public testing::Test {
 protected:
  template <class T>
  detail::Buffer<T> on_gpu(const std::vector<T>& values) {
    return detail::uploaded(site.device, values, site.on);
  }
  template <class T>
  std::vector<T> on_host(const detail::Buffer<T>& values) {
    return detail::downloaded(site.device, values.span(), site.on);
  }
  template <class T>
  static GpuSpan<T> span_of(detail::Buffer<T>& values) {
    return GpuSpan<T>(values.span().data(), values.size());
  }

  Context context{MPI_COMM_WORLD, {.device = "cuda", .threads = 1}};
  detail::Site site = detail::Access::session(context)->site();
  detail::Range own = random_share(context, 20'000, 5);
  std::vector<int> items = slice(random_items<int>(20'000, 1), own);
};

TEST_F(GpuApi, AFloatScanHasTheBitsOfTheCpus) {
  std::vector<float> expected(items.size());
  const float total = scan(context, items, expected);
  auto input = on_gpu(items);
  auto output = on_gpu(std::vector<float>(items.size()));
  EXPECT_EQ(scan(context, span_of(input), span_of(output)), total);
  EXPECT_TRUE(on_host(output) == expected);
}

TEST_F(GpuApi, GroupsMoveBetweenRanksAsTheCpusDo) {
  for (const bool rebalance : {false, true}) {
    std::vector<int> expected(20'000);
    const auto counts = partition_if(context, items, expected, IsOdd{}, {rebalance});
    auto input = on_gpu(items);
    auto output = on_gpu(std::vector<int>(20'000));
    EXPECT_EQ(partition_if(context, span_of(input), span_of(output), IsOdd{}, {rebalance})[1].local,
              counts[1].local);
    EXPECT_TRUE(on_host(output) == expected);
  }
}

TEST_F(GpuApi, FilesStreamThroughTheGpu) {
  const Context cpu(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
  const std::string name = "gen:random:9000x1";
  const ArrayFileOptions file{.batch = 1000};
  EXPECT_EQ(scan_file(context, name, {}, {.file = file}).checksum,
            scan_file(cpu, name, {}).checksum);
  const SelectFileOptions three{.tests = {"gt:0.5", "lt:0"}, .file = file};
  EXPECT_EQ(partition_file(context, name, {}, three).checksum,
            partition_file(cpu, name, {}, three).checksum);
  for (const char* kernel : {"load", "scan", "select", "partition"}) {
    EXPECT_TRUE(bench_array(context, {kernel, 30'001, "u8", 1}).correct) << kernel;
  }
}

// The stand-in runs a stream's work as late as it may, so b is wrong unless the solve waits for it.
TEST_F(GpuApi, ASolveComesAfterTheCallersStream) {
  const Problem p = springs(400, 1);
  const detail::Range rows = own_rows(context, p.n());
  Solver<double> solver(sparse_matrix<double>(context, p));
  const std::vector<double> expected = solve(context, solver, p).x;

  auto load = on_gpu(slice(p.b, rows));
  auto b = on_gpu(std::vector<double>(rows.size()));
  auto x = on_gpu(std::vector<double>(rows.size()));
  const auto callers = site.device.make_stream();
  site.device.copy_within(load.span().data(), b.span().data(), b.span().bytes(), *callers);
  const GpuSpan<double> on_stream(b.span().data(), b.size(), detail::cuda::native(*callers));
  EXPECT_EQ(solver.solve(on_stream, span_of(x)).status, Status::converged);
  EXPECT_TRUE(on_host(x) == slice(expected, rows));
}

TEST_F(GpuApi, AnOperatorMayLeaveItsWorkOnTheStream) {
  const auto identity = [](GpuSpan<const float> x, GpuSpan<float> y) {
    cudaMemcpyAsync(y.data(), x.data(), x.size() * sizeof(float), cudaMemcpyDeviceToDevice,
                    x.stream());
  };
  Solver<float> solver(context, {.local_rows = 100, .multiply_on_gpu = identity});
  const std::vector<float> b(100, 3);
  std::vector<float> x(100);
  EXPECT_EQ(solver.solve(b, x).iterations, 1);
  EXPECT_EQ(x, b);
}

TEST_F(GpuApi, WhatCannotRunIsRefused) {
  auto input = on_gpu(items);
  std::vector<float> output(items.size());
  EXPECT_THAT(message_of([&] { scan(context, span_of(input), output); }),
              HasSubstr("all on the GPU"));
  EXPECT_THAT(
      message_of([&] { reduce(Context(MPI_COMM_WORLD, {.device = "cpu"}), span_of(input), 0.0F); }),
      HasSubstr("cuda"));
}

}  // namespace
}  // namespace foxgrid::test
