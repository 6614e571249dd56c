// A matrix that has been checked, scaled and put on the device.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "foxgrid/solver.hpp"
#include "kernels/buffer.hpp"
#include "solvers/operator.hpp"
#include "solvers/root_factor.hpp"

namespace foxgrid::detail {

template <class T>
inline constexpr std::string_view precision_name = std::is_same_v<T, float> ? "f32" : "f64";

template <class T>
struct System {
  // Collective. Refuses bad options, and a matrix that the method cannot work on.
  System(Runtime& on, const SystemMatrix<T>& matrix, const SolverOptions& options);

  [[nodiscard]] Diagonals<T> diagonals() const { return {weights.span(), preconditioner.span()}; }

  Runtime& runtime;
  SolverSetup setup;
  Split rows;
  Leaves leaves;
  std::optional<std::int64_t> negative_row;  // the first with a negative diagonal

  // `a` is the matrix times 2^exponent, which brings its typical diagonal entry near 1.
  int exponent = 0;
  std::unique_ptr<Operator<T>> a;
  std::unique_ptr<VendorOperator<T>> vendor;  // these two are of `a`, if the options call for them
  std::unique_ptr<RootFactor<T>> cholesky;
  std::vector<T> host_weights;  // of the rows in norms; empty unless there are penalty rows
  Buffer<T> weights;
  Buffer<T> preconditioner;  // its diagonal; empty for the identity
};

}  // namespace foxgrid::detail
