// The calls into the CPU's BLAS.
#pragma once

#include <string>

#include "kernels/views.hpp"

namespace foxgrid::detail::cpu {

// The library, and for OpenBLAS the kernel that it picked.
std::string blas_name();

// Sets OpenBLAS's number of threads while it lives. Any other BLAS keeps its own setting.
class BlasThreads {
 public:
  explicit BlasThreads(int threads);
  ~BlasThreads();
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;

 private:
  int previous_ = 0;
};

// c = alpha a b + beta c, with no size zero.
template <class T>
void blas_gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c);

}  // namespace foxgrid::detail::cpu
