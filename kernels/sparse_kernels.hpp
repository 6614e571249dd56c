#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/device.hpp"
#include "kernels/product.hpp"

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
  bool symmetric = false;  // to the bit, among the rank's own columns
};

template <class T>
class SparseKernels {
 public:
  virtual ~SparseKernels() = default;

  // Compresses factor * rows. `order` lists all leaves, in the order that multiply() counts.
  virtual std::unique_ptr<DeviceMatrix> build(const LocalRows<T>& rows, T factor, Leaves leaves,
                                              std::span<const std::int32_t> order) = 0;

  // The product on the leaves at `positions` of the order.
  virtual void multiply(const DeviceMatrix& a, Range positions, MatrixView<const T> x,
                        const Product<T>& product, Stream& on) = 0;
};

}  // namespace foxgrid::detail
