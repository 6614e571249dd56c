// The Cholesky factor of a whole system, held dense on rank 0.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dense/grid_matrix.hpp"
#include "kernels/library_kernels.hpp"
#include "solvers/operator.hpp"

namespace foxgrid::detail {

template <class T>
class RootFactor {
 public:
  // Collective. Refuses a matrix that would not fit.
  static void require_room(Runtime& runtime, const SystemMatrix<T>& matrix);

  // Collective. Of `factor` times the matrix, which it keeps no reference to.
  RootFactor(Runtime& runtime, const SystemMatrix<T>& matrix, T factor);

  // The order of the first leading minor that is not positive. If there is one, solve() must not
  // be called.
  [[nodiscard]] std::optional<std::int64_t> failing_minor() const { return failing_minor_; }

  // The values that solve() needs as scratch on this rank.
  [[nodiscard]] std::int64_t scratch_size(std::int64_t columns) const;
  // Collective. Replaces b, which has this rank's rows, by A^-1 b.
  void solve(MatrixView<T> b, DeviceSpan<T> scratch, Stream& on);

 private:
  enum class Way { to_root, from_root };
  void move(Way way, MatrixView<T> own, MatrixView<T> whole, Stream& on);

  Runtime& runtime_;
  Split rows_;
  GridMatrix<T> matrix_;
  std::unique_ptr<CholeskyFactor<T>> factor_;  // on the root, if there are rows
  std::optional<std::int64_t> failing_minor_;
};

}  // namespace foxgrid::detail
