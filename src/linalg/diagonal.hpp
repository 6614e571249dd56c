#pragma once

#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"

namespace foxgrid::detail {

// M^-1 as a diagonal matrix, whose padded values it borrows. Without values it is the identity.
template <class T>
class Diagonal final : public Preconditioner<T> {
 public:
  Diagonal(const Runtime& runtime, Leaves leaves, DeviceSpan<const T> values)
      : kernels_(vector_kernels<T>(runtime)), leaves_(leaves), values_(values) {}

  [[nodiscard]] std::optional<DeviceSpan<const T>> as_diagonal() const override { return values_; }
  void reserve(std::int64_t /*columns*/) override {}
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    kernels_.update(
        {.leaves = leaves_, .y = z, .other = r, .diagonals = {{}, values_}, .active = active}, on);
  }

 private:
  VectorKernels<T>& kernels_;
  Leaves leaves_;
  DeviceSpan<const T> values_;
};

}  // namespace foxgrid::detail
