#pragma once

#include <limits>

#include "solvers/state.hpp"

namespace foxgrid::detail {

template <class T>
class Jacobi final : public IterativeMethod {
 public:
  explicit Jacobi(State<T>& state)
      : a_(*state.system.a),
        net_(state.system.runtime.transport()),
        k_(*state.system.runtime.device().template kernels<T>().vector),
        s_(state.view()),
        monotone_(state.system.setup.symmetric && !state.system.negative_row) {}

  // With a symmetric matrix and a positive diagonal, r.z falls at every step unless the iteration
  // diverges, so a tenfold residual proves it. Otherwise it can grow for a while and recover.
  [[nodiscard]] GrowthLimits limits() const override {
    return {.ceiling = monotone_ ? 1e2 : 1e16, .settled = std::numeric_limits<T>::epsilon()};
  }

  void start(Stream& /*on*/) override {}

  void advance(Stream& on) override {
    k_.jacobi_correct(s_, on);       // x += D^-1 r
    a_.apply(s_.x, residual(), on);  // r = b - Ax; r.r and r.z
    net_.allreduce(s_.norms, on);
    k_.judge_sweep(s_, on);  // stop?
  }

 private:
  [[nodiscard]] Product<T> residual() const {
    return {.fusion = Fusion::residual,
            .leaves = s_.leaves,
            .y = s_.r,
            .other = s_.b,
            .diagonals = s_.diagonals,
            .sums = s_.norms,
            .gate = s_.iterations};
  }

  Operator<T>& a_;
  Transport& net_;
  VectorKernels<T>& k_;
  SystemView<T> s_;
  bool monotone_;
};

}  // namespace foxgrid::detail
