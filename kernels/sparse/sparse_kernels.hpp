#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail {

// A layout may multiply zeros by entries of x up to this far from a column in use. So x needs
// this many zeros on each side of its own rows, and of each run of ghosts.
inline constexpr int sparse_reach = leaf_unit;

// One rank's rows, on the host. Columns count from the rank's first row, so those of ghosts can
// be negative. They rise along each row, in the order of the global columns.
template <class T>
struct LocalRows {
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> columns;
  std::span<const T> values;
  bool symmetric = false;          // to the bit, among the rank's own columns
  bool updatable = false;          // whether its layout is to take new values
  std::int64_t bytes_between = 0;  // that other products read between two of its own
};

// The same in the device's memory.
template <class T>
struct RowsOnDevice {
  DeviceSpan<const std::int64_t> starts;
  DeviceSpan<const std::int32_t> columns;
  DeviceSpan<const T> values;
  bool symmetric = false;
  bool updatable = false;
};

template <class T>
class SparseKernels {
 public:
  virtual ~SparseKernels() = default;

  // Compresses factor * rows. `order` lists all leaves, in the order that multiply() counts.
  virtual std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                              std::span<const std::int32_t> order) = 0;
  virtual std::unique_ptr<DeviceMatrix> build_from_device(const RowsOnDevice<T>& rows, T factor,
                                                          Leaves leaves,
                                                          std::span<const std::int32_t> order) = 0;

  // Gives an updatable matrix `factor` times new values, in place and without allocating. They
  // must be symmetric if the first were. It returns once they have been read.
  virtual void set_values(DeviceMatrix& a, std::span<const T> values, T factor, Stream& on) = 0;
  virtual void set_values_from_device(DeviceMatrix& a, DeviceSpan<const T> values, Stream& on) = 0;

  // The product on the leaves at `positions` of the order.
  virtual void multiply(const DeviceMatrix& a, Range positions, MatrixView<const T> x,
                        const Product<T>& product, Stream& on) = 0;

  // Runs a step that rewrites x, and then the product, which a back end may do in one pass. The
  // positions start at 0 and have rising leaves. It calls `when_others_are_ready` once x is ready
  // on all other leaves.
  virtual void multiply_after(DeferredStep& step, const DeviceMatrix& a, Range positions,
                              MatrixView<const T> x, const Product<T>& product,
                              const std::function<void()>& when_others_are_ready, Stream& on) {
    step.run(on);
    when_others_are_ready();
    multiply(a, positions, x, product, on);
  }
};

}  // namespace foxgrid::detail
