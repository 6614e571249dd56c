// Linked into the tests for a real GPU. Without one they are reported as skipped, never as passed.
#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#include "kernels/cuda/cuda_device.hpp"

namespace {

class NeedsGpu : public testing::Environment {
  void SetUp() override {
    int gpus = foxgrid::detail::cuda_device_count();
    MPI_Allreduce(MPI_IN_PLACE, &gpus, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (gpus > 0) return;
    std::puts("Skipped: there is no GPU.");
    std::fflush(stdout);
    MPI_Finalize();
    std::exit(77);
  }
};

[[maybe_unused]] const auto* const registered = testing::AddGlobalTestEnvironment(new NeedsGpu);

}  // namespace
