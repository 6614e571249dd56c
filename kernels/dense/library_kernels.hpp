// The work that a back end hands to a vendor's library. It is outside the promise of equal bits.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/base/views.hpp"
#include "kernels/dense/gemm_call.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail {

template <class T>
class Conversions;
template <class T>
class VendorKernels;

// L of A = L L'.
template <class T>
class CholeskyFactor {
 public:
  virtual ~CholeskyFactor() = default;

  // The order of the first leading minor that is not positive. If there is one, there is no L.
  [[nodiscard]] virtual std::optional<std::int64_t> failing_minor() const = 0;
  // Replaces b by A^-1 b, and waits for it.
  virtual void solve(MatrixView<T> b, Stream& on) = 0;
};

// A library is loaded by the first call that needs it, which may allocate, wait and fail. Calls
// share a workspace, so those on two streams must not overlap. No output may overlap an input.
template <class T>
class LibraryKernels {
 public:
  virtual ~LibraryKernels() = default;

  // After this, the products and add neither load nor allocate.
  virtual void prepare_gemm(Stream& on) = 0;
  // Any size may be zero.
  virtual void multiply(const GemmCall<T>& call, Stream& on) = 0;
  virtual void multiply(const GemmCall<std::complex<T>>& call, Stream& on) = 0;
  void gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c,
            Stream& on) {
    multiply(GemmCall<T>{alpha, a, b, beta, c}, on);
  }
  // y += x
  virtual void add(MatrixView<const T> x, MatrixView<T> y, Stream& on) = 0;

  // Factors the lower triangle of `a` in place, and waits for it. The result borrows `a`, which
  // must not be empty.
  virtual std::unique_ptr<CholeskyFactor<T>> cholesky(MatrixView<T> a, Stream& on) = 0;

  virtual Conversions<T>& conversions(Stream& on) = 0;
  // Only a GPU has them.
  virtual VendorKernels<T>& vendor(Stream& on) = 0;
};

}  // namespace foxgrid::detail
