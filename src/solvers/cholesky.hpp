#pragma once

#include <limits>

#include "solvers/root_factor.hpp"
#include "solvers/state.hpp"

namespace foxgrid::detail {

// An iteration is x += A^-1 r, by the system's factor. The first is the direct solve, and any
// later one refines it, from a residual that has twice the precision.
template <class T>
class Cholesky final : public IterativeMethod<T> {
 public:
  explicit Cholesky(State<T>& state)
      : state_(state),
        device_(state.system.runtime.device()),
        factor_(*state.system.cholesky),
        scratch_(device_, factor_.scratch_size(state.iterations.size())) {}

  // Growth short of overflow is rounding, and ends as stagnation.
  [[nodiscard]] GrowthLimits limits() const override {
    return {.ceiling = std::numeric_limits<double>::max()};
  }
  [[nodiscard]] bool capturable() const override { return false; }

  void start(Stream& /*on*/) override {}

  void advance(Stream& on) override {
    SystemView<T> s = state_.view();
    s.diagonals = {};
    factor_.solve(s.r, scratch_.span(), on);             // r = A^-1 r
    device_.kernels<T>().vector->jacobi_correct(s, on);  // x += r

    // The judge sees every step, since only it can tell when they stop helping.
    const std::vector<ResidualNorms> residual = state_.true_residual();
    std::vector<Iteration> iterations = downloaded(device_, s.iterations, on);
    for (std::size_t c = 0; c < iterations.size(); ++c) {
      if (!iterations[c].running()) continue;
      iterations[c].phase = Phase::check;
      finish_iteration(iterations[c], residual[c].rr, residual[c].rz);
    }
    upload(device_, iterations, s.iterations, on);
  }

 private:
  State<T>& state_;
  Device& device_;
  RootFactor<T>& factor_;
  Buffer<T> scratch_;
};

}  // namespace foxgrid::detail
