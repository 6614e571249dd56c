// The Cholesky factor of a dense system, on rank 0.
#pragma once

#include <memory>
#include <optional>

#include "kernels/dense/library_kernels.hpp"
#include "mpi/scatter.hpp"
#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

template <class T>
class DenseCholesky final : public MatrixPreconditioner<T> {
 public:
  // Collective. Refuses a matrix that would not fit.
  static void require_room(Runtime& runtime, const MatrixEntries<T>& matrix);

  explicit DenseCholesky(Runtime& runtime) : runtime_(runtime) {}

  void setup(const ScaledMatrix<T>& a) override;
  [[nodiscard]] Breakdown breakdown() const override { return {.minor = failing_minor_}; }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 1, .capturable = false, .is_exact = true};
  }
  void reserve(std::int64_t columns) override;
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override;

 private:
  Runtime& runtime_;
  std::unique_ptr<GridMatrix<T>> matrix_;
  std::unique_ptr<CholeskyFactor<T>> factor_;  // on the root, if there are rows
  std::optional<std::int64_t> failing_minor_;
  std::unique_ptr<Scatter<T>> to_root_;
  Buffer<T> on_root_;  // whole vectors
};

}  // namespace foxgrid::detail
