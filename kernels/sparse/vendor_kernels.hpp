// The unfused steps that a GPU's libraries offer to a solver. None of them waits but build().
#pragma once

#include <memory>

#include "kernels/sparse/conversions.hpp"

namespace foxgrid::detail {

template <class T>
class VendorMatrix : public DeviceMatrix {
 public:
  // y = Ax. Both are aligned to 16 bytes, and y must be finite before.
  virtual void multiply(DeviceSpan<const T> x, DeviceSpan<T> y, Stream& on) = 0;
};

// Vectors may be empty.
template <class T>
class VendorKernels {
 public:
  virtual ~VendorKernels() = default;

  // The block must have entries.
  virtual std::unique_ptr<VendorMatrix<T>> build(CsrBlock<T> csr, Stream& on) = 0;

  // The one value of `result` = x.y
  virtual void dot(DeviceSpan<const T> x, DeviceSpan<const T> y, DeviceSpan<T> result,
                   Stream& on) = 0;
  // y += alpha x
  virtual void axpy(T alpha, DeviceSpan<const T> x, DeviceSpan<T> y, Stream& on) = 0;
  // y = diag(d) x
  virtual void scale_rows(DeviceSpan<const T> d, DeviceSpan<const T> x, DeviceSpan<T> y,
                          Stream& on) = 0;
};

}  // namespace foxgrid::detail
