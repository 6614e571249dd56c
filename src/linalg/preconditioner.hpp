#pragma once

#include <cstdint>
#include <optional>

#include "foxgrid/solver.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail {

// The public choice among them, whose name the class below hides.
using PreconditionerKind = foxgrid::Preconditioner;

// What a method and its driver may want to know of a preconditioner.
struct PreconditionerTraits {
  // Iterations that are worth queueing on a GPU before the host looks whether any column still
  // runs. Those after the last cost their launches, which are many for an elaborate one.
  int iterations_per_launch = batch_length;
  bool capturable = true;        // false if apply() waits for the device
  bool is_exact = false;         // M = A, but for rounding
  bool may_be_unstable = false;  // so that more than rounding may part an exact one from A
  // Whether rounding may have left a free body's motions in M^-1, with a huge gain.
  bool may_amplify_null_space = false;
};

// Where a factorization failed, or nearly did. The pivots are named by their rows, from 0.
struct Breakdown {
  std::optional<std::int64_t> minor = {};  // the order of a leading one that is not positive
  std::optional<std::int64_t> negative_pivot = {};  // where all must be positive
  std::optional<std::int64_t> null_pivot = {};
  bool is_unstable = false;  // so that it may not solve even a system that has a solution

  // Then the preconditioner must not be applied.
  [[nodiscard]] bool is_fatal() const { return minor || negative_pivot; }
};

// M^-1, for an M that is near the matrix. A stationary method's splitting is one too.
template <class T>
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;

  [[nodiscard]] virtual PreconditionerTraits traits() const { return {}; }
  // M^-1 if it is diagonal, so that a method can fuse it into a step. The identity is empty.
  [[nodiscard]] virtual std::optional<DeviceSpan<const T>> as_diagonal() const { return {}; }

  // Makes fresh room for vectors with this many columns.
  virtual void reserve(std::int64_t columns) = 0;
  // Collective. z = M^-1 r, in the active columns. Neither needs margins.
  virtual void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) = 0;
};

}  // namespace foxgrid::detail
