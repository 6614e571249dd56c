#include "kernels/cpu/blas.hpp"

#include <cblas.h>

#include <cstddef>

#include "kernels/blas_threads.hpp"
#include "kernels/by_precision.hpp"
#include "kernels/failure.hpp"

// Not every LAPACK has a C header. Fortran passes the length of `uplo` last.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void spotrf_(const char* uplo, const int* n, float* a, const int* lda, int* info, std::size_t);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t);
void spotrs_(const char* uplo, const int* n, const int* nrhs, const float* a, const int* lda,
             float* b, const int* ldb, int* info, std::size_t);
void dpotrs_(const char* uplo, const int* n, const int* nrhs, const double* a, const int* lda,
             double* b, const int* ldb, int* info, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

int foxgrid::detail::blas_threads() {
#ifdef FOXGRID_HAVE_OPENBLAS
  return openblas_get_num_threads();
#else
  return 0;
#endif
}

namespace foxgrid::detail::cpu {
namespace {

int blas_size(std::int64_t count) { return narrow<int>(count, "rows or columns on one rank"); }

void check_lapack(int info) {
  if (info < 0) throw machine_failure("LAPACK refused its argument {}", -info);
}

CBLAS_TRANSPOSE cblas_flag(Transposition op) {
  if (op == Transposition::none) return CblasNoTrans;
  return op == Transposition::plain ? CblasTrans : CblasConjTrans;
}

// CBLAS takes a complex scalar by its address.
template <class V>
auto cblas_scalar(const V& value) {
  if constexpr (is_complex<V>) {
    return &value;
  } else {
    return value;
  }
}

}  // namespace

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

template <class V>
void blas_gemm(const GemmCall<V>& call) {
  const auto& [alpha, a, b, beta, c, op_a, op_b] = call;
  by_value_type<V>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, cblas_flag(op_a), cblas_flag(op_b), blas_size(c.rows()), blas_size(c.cols()),
      blas_size(call.depth()), cblas_scalar(alpha), a.data(), blas_size(a.stride()), b.data(),
      blas_size(b.stride()), cblas_scalar(beta), c.data(), blas_size(c.stride()));
}

template <class T>
int lapack_potrf(MatrixView<T> a) {
  const int n = blas_size(a.rows());
  const int lda = blas_size(a.stride());
  int info = 0;
  by_precision<T>(spotrf_, dpotrf_)("L", &n, a.data(), &lda, &info, 1);
  check_lapack(info);
  return info;
}

template <class T>
void lapack_potrs(MatrixView<const T> factor, MatrixView<T> b) {
  const int n = blas_size(factor.rows());
  const int lda = blas_size(factor.stride());
  const int columns = blas_size(b.cols());
  const int ldb = blas_size(b.stride());
  int info = 0;
  by_precision<T>(spotrs_, dpotrs_)("L", &n, &columns, factor.data(), &lda, b.data(), &ldb, &info,
                                    1);
  check_lapack(info);
}

template int lapack_potrf(MatrixView<float>);
template int lapack_potrf(MatrixView<double>);
template void lapack_potrs(MatrixView<const float>, MatrixView<float>);
template void lapack_potrs(MatrixView<const double>, MatrixView<double>);
template void blas_gemm(const GemmCall<float>&);
template void blas_gemm(const GemmCall<double>&);
template void blas_gemm(const GemmCall<std::complex<float>>&);
template void blas_gemm(const GemmCall<std::complex<double>>&);

}  // namespace foxgrid::detail::cpu
