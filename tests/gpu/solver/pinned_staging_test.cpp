#include "kernels/dense/pinned_staging.hpp"

#include <numeric>

#include "kernels/buffer.hpp"
#include "mpi/runtime.hpp"
#include "support/helpers.hpp"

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

}  // namespace
}  // namespace foxgrid::detail
