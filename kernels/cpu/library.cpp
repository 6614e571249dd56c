#include <algorithm>

#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/sparse/conversions.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T>
class LapackFactor final : public CholeskyFactor<T> {
 public:
  LapackFactor(const Team& team, MatrixView<T> a) : team_(team), factor_(a) {
    const BlasThreads threads(team_.threads());
    if (const int order = lapack_potrf(a); order > 0) failing_minor_ = order;
  }

  [[nodiscard]] std::optional<std::int64_t> failing_minor() const override {
    return failing_minor_;
  }

  void solve(MatrixView<T> b, Stream& on) override {
    on.synchronize();
    const BlasThreads threads(team_.threads());
    lapack_potrs(factor_, b);
  }

 private:
  const Team& team_;
  MatrixView<const T> factor_;
  std::optional<std::int64_t> failing_minor_;
};

template <class T>
class CpuLibraryKernels final : public LibraryKernels<T> {
 public:
  CpuLibraryKernels(Device& device, const Team& team)
      : team_(team), conversions_(make_conversions<T>(device, team)) {}

  void prepare_gemm(Stream& /*on*/) override { const BlasThreads reserved(team_.threads()); }

  void multiply(const GemmCall<T>& call, Stream& on) override { multiply_in_pieces(call, on); }
  void multiply(const GemmCall<std::complex<T>>& call, Stream& on) override {
    multiply_in_pieces(call, on);
  }

  void add(MatrixView<const T> x, MatrixView<T> y, Stream& on) override {
    on.synchronize();
    change_columns(y, [&](std::int64_t j, T* column) {
      const T* addend = x.column(j).data();
      for (std::int64_t i = 0; i < y.rows(); ++i) column[i] += addend[i];
    });
  }

  std::unique_ptr<CholeskyFactor<T>> cholesky(MatrixView<T> a, Stream& on) override {
    on.synchronize();
    return std::make_unique<LapackFactor<T>>(team_, a);
  }

  Conversions<T>& conversions(Stream& /*on*/) override { return *conversions_; }

  VendorKernels<T>& vendor(Stream& /*on*/) override {
    throw bad_input("cuSPARSE and cuBLAS need a GPU");
  }

 private:
  template <class V>
  void multiply_in_pieces(const GemmCall<V>& call, Stream& on) {
    on.synchronize();
    if (call.c.empty()) return;
    if (call.only_scales()) return scale(call.beta, call.c);
    // Transfers move on between pieces. A BLAS works through k in such pieces anyway, whereas
    // cutting m or n would make it pack the other operand again.
    constexpr std::int64_t least_depth = 256;
    constexpr std::int64_t least_multiplies = std::int64_t{1} << 26;
    const std::int64_t depth =
        round_up(ceil_div(least_multiplies, call.c.rows() * call.c.cols()), least_depth);
    const BlasThreads threads(team_.threads());
    GemmCall<V> piece = call;
    for (std::int64_t k = 0; k < call.depth(); k += depth) {
      const std::int64_t count = std::min(depth, call.depth() - k);
      piece.a =
          call.op_a == Transposition::none ? call.a.columns(k, count) : call.a.row_range(k, count);
      piece.b =
          call.op_b == Transposition::none ? call.b.row_range(k, count) : call.b.columns(k, count);
      team_.poll();
      blas_gemm(piece);
      piece.beta = 1;
    }
  }

  template <class V>
  void scale(V beta, MatrixView<V> c) {
    if (beta == V{1}) return;
    change_columns(c, [&](std::int64_t /*j*/, V* column) {
      for (std::int64_t i = 0; i < c.rows(); ++i)
        column[i] = beta == V{0} ? V{0} : beta * column[i];
    });
  }

  template <class V, class Change>
  void change_columns(MatrixView<V> c, const Change& change) {
    team_.share(c.cols(), c.rows() * c.cols() * std::int64_t{sizeof(V)}, [&](Range own) {
      for (std::int64_t j = own.first; j < own.last; ++j) change(j, c.column(j).data());
    });
  }

  const Team& team_;
  std::unique_ptr<Conversions<T>> conversions_;
};

}  // namespace

template <class T>
std::unique_ptr<LibraryKernels<T>> make_library_kernels(Device& device, const Team& team) {
  return std::make_unique<CpuLibraryKernels<T>>(device, team);
}

template std::unique_ptr<LibraryKernels<float>> make_library_kernels(Device&, const Team&);
template std::unique_ptr<LibraryKernels<double>> make_library_kernels(Device&, const Team&);

}  // namespace foxgrid::detail::cpu
