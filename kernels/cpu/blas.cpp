#include "kernels/cpu/blas.hpp"

#include <cblas.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <vector>

#include "kernels/base/by_precision.hpp"
#include "kernels/base/failure.hpp"
#include "kernels/dense/blas_threads.hpp"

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
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

std::size_t thread_stack_bytes() {
  pthread_attr_t defaults;
  std::size_t bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return bytes;
}

// Whether all can be mapped at once. One large mapping would not do, as Linux refuses any that
// exceeds the node's memory.
bool can_map(int count, std::size_t bytes_each) {
  if (count == 0) return true;
  void* memory =
      mmap(nullptr, bytes_each, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  const bool others_fit = can_map(count - 1, bytes_each);
  munmap(memory, bytes_each);
  return others_fit;
}

// OpenBLAS maps a work buffer for each thread on first use, and keeps it. If the mapping fails it
// retries for ever. So this checks that there is room, and has OpenBLAS take it at once.
void reserve_work_buffers(int threads) {
  // The buffers belong to the process. At first the workers have theirs, but the caller has none.
  static std::mutex mutex;
  static int reserved = openblas_get_num_threads() - 1;
  static bool caller_has_one = false;
  const std::lock_guard lock(mutex);
  if (caller_has_one && threads <= reserved) return;

  const int missing = std::max(1, threads - reserved);
  const std::size_t bytes_each = 129 * mebibyte + (threads > 1 ? thread_stack_bytes() : 0);
  // OpenBLAS shares out an axpy of more than 10,000 items among all its threads.
  constexpr int length = 1 << 14;
  const std::vector<double> x(length);
  std::vector<double> y(length);
  if (!can_map(missing, bytes_each)) {
    throw machine_failure(
        "out of memory: OpenBLAS needs {} MiB more of address space for its work buffers; raise "
        "the limit (ulimit -v){}",
        missing * bytes_each / mebibyte, threads > 1 ? " or use fewer threads" : "");
  }
  openblas_set_num_threads(threads);
  cblas_daxpy(length, 1, x.data(), 1, y.data(), 1);
  // Unlike a small product, a factorization of any size takes the caller's buffer.
  const int order = 1;
  double entry = 1;
  int info = 0;
  dpotrf_("L", &order, &entry, &order, &info, 1);
  reserved += missing;
  caller_has_one = true;
}

}  // namespace

std::string blas_name() { return std::string("OpenBLAS ") + openblas_get_corename(); }

BlasThreads::BlasThreads(int threads) : previous_(openblas_get_num_threads()) {
  reserve_work_buffers(threads);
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
