// The calls into the CPU's BLAS and LAPACK.
#pragma once

#include <string>

#include "kernels/base/views.hpp"
#include "kernels/dense/gemm_call.hpp"

namespace foxgrid::detail::cpu {

// The library, and for OpenBLAS the kernel that it picked.
std::string blas_name();

// Sets OpenBLAS's number of threads while it lives. Any other BLAS keeps its own setting.
// Throws a Failure if their work buffers do not fit. Once one has been made, no later one with as
// many threads or fewer fails.
class BlasThreads {
 public:
  explicit BlasThreads(int threads);
  ~BlasThreads();
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;

 private:
  int previous_ = 0;
};

// No size may be zero.
template <class V>
void blas_gemm(const GemmCall<V>& call);

// Replaces the lower triangle by its Cholesky factor. Returns 0, or the order of the first leading
// minor that is not positive.
template <class T>
int lapack_potrf(MatrixView<T> a);

// Replaces b by A^-1 b, given A's factor.
template <class T>
void lapack_potrs(MatrixView<const T> factor, MatrixView<T> b);

}  // namespace foxgrid::detail::cpu
