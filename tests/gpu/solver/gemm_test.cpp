// The GPU's matrix product against the plain loop that the CPU's is checked with.
#include "mpi/runtime.hpp"
#include "support/gemm_cases.hpp"

namespace foxgrid::detail {
namespace {

class DenseKernelsGemm : public testing::Test {
 protected:
  Runtime runtime{MPI_COMM_SELF, {.device = "cuda"}};
};

TEST_F(DenseKernelsGemm, SumsInAscendingKAtEveryEdge) {
  check_gemm_at_edges<float>(runtime.device(), runtime.compute());
  check_gemm_at_edges<double>(runtime.device(), runtime.compute());
}

TEST_F(DenseKernelsGemm, KeepsItsPromisesForSpecialValues) {
  check_gemm_with_special_values<float>(runtime.device(), runtime.compute());
  check_gemm_with_special_values<double>(runtime.device(), runtime.compute());
}

}  // namespace
}  // namespace foxgrid::detail
