// The work that a back end hands to a vendor's library. It is outside the promise of equal bits.
#pragma once

#include "kernels/device.hpp"
#include "kernels/views.hpp"

namespace foxgrid::detail {

// No output may overlap an input.
template <class T>
class LibraryKernels {
 public:
  virtual ~LibraryKernels() = default;

  // c = alpha a b + beta c. With beta = 0, c is not read. Any size may be zero.
  virtual void gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c,
                    Stream& on) = 0;
};

}  // namespace foxgrid::detail
