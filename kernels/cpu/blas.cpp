#include "kernels/cpu/blas.hpp"

#include <cblas.h>

#include <type_traits>

#include "kernels/failure.hpp"

namespace foxgrid::detail::cpu {

#ifdef FOXGRID_HAVE_OPENBLAS
std::string blas_name() { return std::string("OpenBLAS ") + openblas_get_corename(); }

BlasThreads::BlasThreads(int threads) : previous_(openblas_get_num_threads()) {
  openblas_set_num_threads(threads);
}

BlasThreads::~BlasThreads() { openblas_set_num_threads(previous_); }
#else
std::string blas_name() { return "CBLAS"; }

BlasThreads::BlasThreads(int threads) : previous_(threads) {}

BlasThreads::~BlasThreads() = default;
#endif

template <class T>
void blas_gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c) {
  const auto size = [](std::int64_t count) {
    return narrow<int>(count, "rows or columns on one rank");
  };
  const auto call = [&](auto gemm) {
    gemm(CblasColMajor, CblasNoTrans, CblasNoTrans, size(c.rows()), size(c.cols()), size(a.cols()),
         alpha, a.data(), size(a.stride()), b.data(), size(b.stride()), beta, c.data(),
         size(c.stride()));
  };
  if constexpr (std::is_same_v<T, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

template void blas_gemm(float, MatrixView<const float>, MatrixView<const float>, float,
                        MatrixView<float>);
template void blas_gemm(double, MatrixView<const double>, MatrixView<const double>, double,
                        MatrixView<double>);

}  // namespace foxgrid::detail::cpu
