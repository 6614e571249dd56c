#pragma once

#include <limits>

#include "solvers/state.hpp"

namespace foxgrid::detail {

// A residual of CG may grow by the root of the condition number on its way down.
template <class T>
inline constexpr GrowthLimits cg_limits{
    .ceiling = 1 / (double{std::numeric_limits<T>::epsilon()} * std::numeric_limits<T>::epsilon())};

// Collective. Some iterations of conjugate gradients. Without `m`, z = M^-1 r is the view's
// diagonal, and is fused with the update of r. Once a column stops, every step leaves it alone.
template <class T>
void iterate_cg(Runtime& runtime, Operator<T>& a, Inverse<T>* m, const CgView<T>& cg,
                std::int64_t iterations, Stream& on) {
  VectorKernels<T>& k = *runtime.device().kernels<T>().vector;
  Transport& net = runtime.transport();
  const SystemView<T>& s = cg.system;
  const Product<T> ap{
      .leaves = s.leaves, .y = s.q, .other = cg.p, .sums = cg.pq, .gate = s.iterations};

  a.apply(cg.p, ap, on);  // q = Ap; p.q
  for (std::int64_t i = 1; !k.has_stopped(s.iterations); ++i) {
    net.allreduce(cg.pq, on);
    k.cg_advance(cg, on);  // alpha = r.z / p.q; r -= alpha q; r.r
    if (m != nullptr) {
      m->apply(s.r, s.q, s.iterations, on);  // z = M^-1 r
      k.cg_add_rz(cg, on);
    }
    net.allreduce(s.norms, on);                          // r.r and r.z in one message
    if (i >= iterations) return k.cg_direction(cg, on);  // x += alpha p; stop? p = z + beta p
    a.turn_and_apply(k, cg, ap, on);  // the same, and the next q = Ap, in one pass
  }
}

template <class T>
class Cg final : public IterativeMethod<T> {
 public:
  explicit Cg(State<T>& state)
      : system_(state.system),
        runtime_(system_.runtime),
        p_(state.spare()),
        pq_(zeroed<ExactSum>(runtime_.device(), state.iterations.size(), runtime_.compute())),
        cg_{state.view(), p_.view(), pq_.span(), !system_.inverse} {}

  [[nodiscard]] GrowthLimits limits() const override { return cg_limits<T>; }
  Vectors<T>* direction() override { return &p_; }

  // p = z. The driver's rz is the diagonal's, so another preconditioner needs its own.
  void start(Stream& on) override {
    Device& device = runtime_.device();
    VectorKernels<T>& k = *device.kernels<T>().vector;
    if (!system_.inverse) return k.cg_restart(cg_, on);
    const SystemView<T>& s = cg_.system;
    system_.inverse->apply(s.r, s.q, s.iterations, on);
    k.update({.leaves = s.leaves, .y = cg_.p, .other = s.q, .gate = s.iterations}, on);
    k.cg_add_rz(cg_, on);
    runtime_.transport().allreduce(s.norms, on);
    const std::vector<ExactSum> norms = downloaded(device, s.norms, on);
    device.zero(s.norms.data(), s.norms.bytes(), on);
    std::vector<Iteration> iterations = downloaded(device, s.iterations, on);
    for (std::size_t c = 0; c < iterations.size(); ++c) iterations[c].rz = norms[2 * c + 1].value();
    upload(device, iterations, s.iterations, on);
  }

  void advance(Stream& on) override {
    iterate_cg(runtime_, *system_.a, system_.inverse.get(), cg_, batch_length, on);
  }

 private:
  const System<T>& system_;
  Runtime& runtime_;
  Vectors<T>& p_;
  Buffer<ExactSum> pq_;
  CgView<T> cg_;
};

}  // namespace foxgrid::detail
