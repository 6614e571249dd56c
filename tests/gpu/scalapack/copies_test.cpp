// How the drop-in's matrices reach a GPU, and whether they may.
#include <array>
#include <numeric>

#include "gpu/standin/standin.hpp"
#include "kernels/buffer.hpp"
#include "kernels/pinned_staging.hpp"
#include "mpi/own_gpu.hpp"
#include "mpi/runtime.hpp"
#include "scalapack/blacs.hpp"
#include "support/helpers.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridexit(int context);
void pdgemm_(const char*, const char*, const int*, const int*, const int*, const void*, const void*,
             const int*, const int*, const int*, const void*, const int*, const int*, const int*,
             const void*, void*, const int*, const int*, const int*);
}
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::detail {
namespace {

TEST(PinnedStaging, PiecesMayEndAnywhereInAColumn) {
  constexpr std::int64_t rows = 11;
  constexpr std::int64_t cols = 5;
  constexpr std::int64_t stride = 13;
  const Runtime runtime(MPI_COMM_SELF, {.device = "cuda"});
  std::vector<double> host(stride * cols, -1);
  std::vector<double> packed(rows * cols);
  std::iota(packed.begin(), packed.end(), 0.1);
  for (std::int64_t e = 0; e < rows * cols; ++e) host[e / rows * stride + e % rows] = packed[e];
  for (const std::int64_t piece_bytes : {20, 88, 200, 440, 1000}) {
    SCOPED_TRACE(piece_bytes);
    PinnedStaging staging(*runtime.gpu(), runtime.compute(), piece_bytes);
    Buffer<double> device(runtime.device(), rows * cols);
    staging.upload<double>({host.data(), rows, cols, stride}, device.span());
    std::vector<double> back(host.size(), -1);
    staging.download<double>(device.span(), {back.data(), rows, cols, stride});
    EXPECT_EQ(back, host);
    EXPECT_EQ(downloaded(runtime.device(), device.span(), runtime.compute()), packed);
  }
}

TEST(PinnedStaging, TakesAllOfTheDropInsValues) {
  setenv("FOXGRID_PGEMM_DEVICE", "cuda", 1);
  setenv("FOXGRID_PGEMM_WORKSPACE", "", 1);
  setenv("FOXGRID_PGEMM_VERBOSE", "0", 1);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int context = 0;
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "R", 1, ranks);
  constexpr int block = 16;
  const int n = block * ranks;
  const std::array descriptor{1, context, n, n, block, block, 0, 0, n};
  const std::vector<double> ones(std::size_t{block} * n, 1);
  std::vector<double> c = ones;
  const int first = 1;
  const double one = 1;
  const auto multiply = [&] {
    standin::counters() = {};
    pdgemm_("N", "N", &n, &n, &n, &one, ones.data(), &first, &first, descriptor.data(), ones.data(),
            &first, &first, descriptor.data(), &one, c.data(), &first, &first, descriptor.data());
  };
  multiply();
  multiply();
  EXPECT_EQ(c, std::vector<double>(c.size(), 2 * n + 1));
  EXPECT_GE(standin::counters().bytes_to_host, 8 * std::ssize(c));
  EXPECT_LT(standin::counters().pageable_bytes, 8 * std::ssize(c));  // lists of indices
  Cblacs_gridexit(context);
}

TEST(OwnGpu, IsKnownWithoutAContext) {
  Meter meter;
  const Communicator world(MPI_COMM_WORLD, meter);
  const int usual = standin::machine().gpus;
  const auto contexts = [&] {
    int count = 0;
    for (int gpu = 0; gpu < world.size(); ++gpu) count += standin::has_context(gpu) ? 1 : 0;
    return count;
  };
  const int before = contexts();
  for (const int gpus : {0, world.size() - 1, world.size()}) {
    standin::machine().gpus = gpus;
    EXPECT_EQ(each_rank_has_own_gpu(world), gpus == world.size()) << gpus;
  }
  standin::machine().gpus = usual;
  EXPECT_EQ(contexts(), before);
}

}  // namespace
}  // namespace foxgrid::detail
