#pragma once

#include <limits>

#include "krylov/method.hpp"

namespace foxgrid::detail {

// x += M^-1 (b - Ax). M is the diagonal in Jacobi's method, and a triangle in a sweep. With a
// factorization for M, the first step is the direct solve, and any later one is iterative
// refinement: the driver then replaces each residual by one in twice the precision.
template <class T>
class Richardson final : public IterativeMethod<T> {
 public:
  explicit Richardson(State<T>& state)
      : state_(state),
        a_(state.system.given()),
        m_(state.system.m),
        net_(state.runtime.transport()),
        vectors_(vector_kernels<T>(state.runtime)),
        fused_(method_kernels<T>(state.runtime)),
        s_(state.view()) {}

  [[nodiscard]] ResidualBehaviour behaviour(bool may_be_definite) const override {
    // Growth short of overflow is rounding, and ends as stagnation.
    if (m_.traits().is_exact) {
      return {.is_checked_each_step = true,
              .goes_on_while_it_gains = m_.traits().may_be_unstable,
              .keeps_best = false};
    }
    // With a symmetric matrix and a positive diagonal, Jacobi's r.z falls at every step unless the
    // iteration diverges, so a tenfold residual proves it. Otherwise it can grow for a while and
    // recover.
    const bool is_monotone = may_be_definite && m_.as_diagonal();
    return {.ceiling = is_monotone ? 1e2 : 1e16, .settled = std::numeric_limits<T>::epsilon()};
  }

  void start(Stream& /*on*/) override {}

  void advance(int iterations, Stream& on) override {
    const Product<T> residual_and_norms{.fusion = Fusion::residual,
                                        .leaves = s_.leaves,
                                        .y = s_.r,
                                        .other = s_.b,
                                        .diagonals = s_.diagonals,
                                        .sums = s_.norms,
                                        .active = s_.active()};
    for (int i = 0; i < iterations && !vectors_.has_stopped(s_.active()); ++i) {
      correct(on);
      a_.apply(s_.x, residual_and_norms, on);
      net_.allreduce(s_.norms, on);
      fused_.stationary_finish(s_, on);  // stop?
    }
  }

 private:
  // Keeps x if it is the best so far; x += M^-1 r
  void correct(Stream& on) {
    if (m_.as_diagonal()) return fused_.jacobi_correct(s_, on);
    state_.keep_best(on);
    const MatrixView<T> z = s_.q;
    m_.apply(s_.r, z, s_.active(), on);
    vectors_.axpy({.leaves = s_.leaves, .y = s_.x, .base = s_.x, .x = z, .active = s_.active()},
                  on);
  }

  State<T>& state_;
  Operator<T>& a_;
  Preconditioner<T>& m_;
  Transport& net_;
  VectorKernels<T>& vectors_;
  MethodKernels<T>& fused_;
  SystemView<T> s_;
};

}  // namespace foxgrid::detail
