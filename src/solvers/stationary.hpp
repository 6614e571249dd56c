#pragma once

#include <limits>

#include "solvers/state.hpp"

namespace foxgrid::detail {

// x += M^-1 (b - Ax). M is the diagonal in Jacobi's method, and a triangle in a sweep.
template <class T>
class Stationary final : public IterativeMethod<T> {
 public:
  explicit Stationary(State<T>& state)
      : a_(*state.system.a),
        net_(state.system.runtime.transport()),
        k_(*state.system.runtime.device().template kernels<T>().vector),
        m_(state.system.inverse.get()),
        s_(state.view()),
        monotone_(m_ == nullptr && state.system.setup.symmetric && !state.system.negative_row) {}

  // With a symmetric matrix and a positive diagonal, Jacobi's r.z falls at every step unless the
  // iteration diverges, so a tenfold residual proves it. Otherwise it can grow for a while and
  // recover.
  [[nodiscard]] GrowthLimits limits() const override {
    return {.ceiling = monotone_ ? 1e2 : 1e16, .settled = std::numeric_limits<T>::epsilon()};
  }

  void start(Stream& /*on*/) override {}

  void advance(Stream& on) override {
    for (int i = 0; i < batch_length && !k_.has_stopped(s_.iterations); ++i) iterate(on);
  }

 private:
  void iterate(Stream& on) {
    if (m_ == nullptr) {
      k_.jacobi_correct(s_, on);
    } else {
      m_->apply(s_.r, s_.q, s_.iterations, on);
      k_.update(
          {.leaves = s_.leaves, .y = s_.x, .other = s_.q, .gate = s_.iterations, .base = s_.x}, on);
    }
    a_.apply(s_.x, residual(), on);  // r = b - Ax; r.r and r.z
    net_.allreduce(s_.norms, on);
    k_.judge_sweep(s_, on);  // stop?
  }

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
  Inverse<T>* m_;
  SystemView<T> s_;
  bool monotone_;
};

}  // namespace foxgrid::detail
