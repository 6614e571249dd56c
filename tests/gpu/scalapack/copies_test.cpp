// How the drop-in's matrices reach a GPU, and whether they may.
#include <array>

#include "bindings/scalapack/blacs.hpp"
#include "gpu/standin/standin.hpp"
#include "mpi/own_gpu.hpp"
#include "mpi/runtime.hpp"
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
