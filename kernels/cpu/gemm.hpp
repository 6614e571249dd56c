// The matrix product of DenseKernels::multiply, blocked for the caches as Goto and van de Geijn do.
#pragma once

#include <cstdint>

#include "kernels/base/integers.hpp"
#include "kernels/cpu/gemm_kernels.hpp"
#include "kernels/dense/gemm_call.hpp"

namespace foxgrid::detail::cpu {

class Team;

// Of one core. They change the speed of a product, and never its bits.
struct GemmCaches {
  std::int64_t l1_bytes;
  std::int64_t l2_bytes;

  static GemmCaches of_this_cpu();
};

// Holds no state of a product, so threads may share one.
template <class T>
class BlockedGemm {
 public:
  explicit BlockedGemm(const GemmKernels<T>& kernels,
                       GemmCaches caches = GemmCaches::of_this_cpu());

  // Values for each thread.
  [[nodiscard]] std::int64_t workspace_size() const { return a_size_ + b_size_; }

  // The workspace is aligned to 64 bytes.
  void multiply(const GemmCall<T>& call, const Team& team, DeviceSpan<T> workspace) const;
  // Some rows and columns of C, on the calling thread alone. Unless `polled` is null, its transfers
  // move on about every millisecond.
  void multiply_part(const GemmCall<T>& call, Range rows, Range cols, T* workspace,
                     const Team* polled) const;

 private:
  GemmKernels<T> kernels_;
  std::int64_t most_depth_;
  std::int64_t a_size_;  // values in a packed block of A
  std::int64_t b_size_;  // and in a packed panel of B
};

}  // namespace foxgrid::detail::cpu
