// The CPU's matrix product, on every instruction set, against a plain loop in the promised order.
#include "kernels/cpu/gemm.hpp"

#include "kernels/cpu/leaf_kernels.hpp"
#include "support/gemm_cases.hpp"

namespace foxgrid::detail {
namespace {

class CpuGemm : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Device> device = make_cpu_device(1, GetParam());
  std::unique_ptr<Stream> on = device->make_stream();

  // With these caches a block has at most 21 values of k and 96 rows.
  template <class T>
  void check_in_small_blocks(const cpu::GemmKernels<T>& kernels) {
    const cpu::BlockedGemm<T> gemm(kernels, {.l1_bytes = 1024, .l2_bytes = 8192});
    Buffer<T> workspace(*device, gemm.workspace_size());
    const auto multiply = [&](const GemmCall<T>& call) {
      gemm.multiply_part(call, {0, call.c.rows()}, {0, call.c.cols()}, workspace.span().data(),
                         nullptr);
    };
    with_each_transpose({203, 139, 47},
                        [&](GemmShape shape) { GemmCase<T>{shape}.check(*device, *on, multiply); });
    GemmCase<T>{{5, 4999, 41}}.check(*device, *on, multiply);
  }
};

TEST_P(CpuGemm, SumsInAscendingKAtEveryEdge) {
  check_gemm_at_edges<float>(*device, *on);
  check_gemm_at_edges<double>(*device, *on);
}

TEST_P(CpuGemm, KeepsItsPromisesForSpecialValues) {
  check_gemm_with_special_values<float>(*device, *on);
  check_gemm_with_special_values<double>(*device, *on);
}

TEST_P(CpuGemm, BlocksChangeNoBit) {
  check_in_small_blocks(cpu::simd_kernels(GetParam()).f32.gemm);
  check_in_small_blocks(cpu::simd_kernels(GetParam()).f64.gemm);
}

// Threads split the rows, the columns or both. On the thin shapes some get no tile.
TEST_P(CpuGemm, ThreadsChangeNoBit) {
  for (const int threads : {2, 6}) {
    const auto threaded = make_cpu_device(threads, GetParam());
    const auto stream = threaded->make_stream();
    for (const GemmShape& shape : {GemmShape{331, 299, 9},
                                   {9001, 7, 21, true},
                                   {7, 9001, 21, false, true},
                                   {25, 25, 6000}}) {
      GemmCase<double>{shape}.check(*threaded, *stream);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, CpuGemm, testing::ValuesIn(available_simd()),
                         [](const auto& tested) { return tested.param; });

TEST(CpuGemmAndTransfers, TransfersMoveOnDuringOneProduct) {
  struct CountedWork final : HostWork {
    int polls = 0;
    void progress() override { ++polls; }
    void finish(std::uint64_t /*ticket*/) override {}
  } work;
  const auto device = make_cpu_device(1, "auto");
  const auto on = device->make_stream();
  on->wait(work, 0);
  constexpr std::int64_t n = 512;
  const Buffer<float> factor = zeroed<float>(*device, n * n, *on);
  Buffer<float> c(*device, n * n);
  const MatrixView<const float> square(factor.span(), n, n);
  device->kernels<float>().dense->multiply({1, square, square, 0, {c.span(), n, n}}, *on);
  EXPECT_GE(work.polls, 3);
}

}  // namespace
}  // namespace foxgrid::detail
