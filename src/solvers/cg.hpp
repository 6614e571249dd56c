#pragma once

#include <limits>

#include "solvers/state.hpp"

namespace foxgrid::detail {

// A residual of CG may grow by the root of the condition number on its way down.
template <class T>
inline constexpr GrowthLimits cg_limits{
    .ceiling = 1 / (double{std::numeric_limits<T>::epsilon()} * std::numeric_limits<T>::epsilon())};

// Conjugate gradients with a diagonal preconditioner, z = M^-1 r.
template <class T>
class Cg final : public IterativeMethod {
 public:
  explicit Cg(State<T>& state)
      : a_(*state.system.a),
        net_(state.system.runtime.transport()),
        k_(*state.system.runtime.device().template kernels<T>().vector),
        p_(state.system, state.iterations.size(), a_.margins()),
        pq_(zeroed<ExactSum>(state.system.runtime.device(), state.iterations.size(),
                             state.system.runtime.compute())),
        s_{state.view(), p_.view(), pq_.span()} {}

  [[nodiscard]] GrowthLimits limits() const override { return cg_limits<T>; }

  void start(Stream& on) override { k_.cg_restart(s_, on); }  // p = z

  void advance(Stream& on) override {
    a_.apply(s_.p, q_and_pq(), on);  // q = Ap; p.q
    net_.allreduce(s_.pq, on);
    k_.cg_advance(s_, on);                // alpha = r.z / p.q; r -= alpha q; r.r and r.z
    net_.allreduce(s_.system.norms, on);  // both sums in one message
    k_.cg_direction(s_, on);              // x += alpha p; stop? p = z + beta p
  }

 private:
  [[nodiscard]] Product<T> q_and_pq() const {
    return {.fusion = Fusion::dot,
            .leaves = s_.system.leaves,
            .y = s_.system.q,
            .other = s_.p,
            .sums = s_.pq,
            .gate = s_.system.iterations};
  }

  Operator<T>& a_;
  Transport& net_;
  VectorKernels<T>& k_;
  Vectors<T> p_;
  Buffer<ExactSum> pq_;
  CgView<T> s_;
};

}  // namespace foxgrid::detail
