#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "kernels/vector_kernels.hpp"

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

  // cg_direction, and then the product with the new p, which a back end may do in one pass. The
  // positions start at 0 and have rising leaves. It calls `when_others_turned` once p is ready
  // on all other leaves.
  virtual void turn_and_multiply(VectorKernels<T>& vectors, const CgView<T>& cg,
                                 const DeviceMatrix& a, Range positions, const Product<T>& product,
                                 const std::function<void()>& when_others_turned, Stream& on) {
    vectors.cg_direction(cg, on);
    when_others_turned();
    multiply(a, positions, cg.p, product, on);
  }
};

}  // namespace foxgrid::detail
