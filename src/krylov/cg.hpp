#pragma once

#include "krylov/cg_family.hpp"

namespace foxgrid::detail {

// Preconditioned conjugate gradients. A diagonal preconditioner is fused into the update of r, and
// the update of x and p into the product that follows it.
template <class T>
class Cg final : public CgFamily<T> {
 public:
  explicit Cg(State<T>& state)
      : CgFamily<T>(state.system.m),
        a_(state.system.a),
        m_(state.system.m),
        device_(state.runtime.device()),
        net_(state.runtime.transport()),
        vectors_(vector_kernels<T>(state.runtime)),
        fused_(method_kernels<T>(state.runtime)),
        p_(a_.make_operand(state.columns())),
        pq_(zeroed<ExactSum>(device_, state.columns(), state.runtime.compute())),
        early_norms_(device_, m_.traits().is_exact ? 2 * state.columns() : 0),
        cg_{state.view(), p_.view(), state.q.view(), pq_.span(), m_.as_diagonal().has_value()},
        update_x_and_p_(fused_.cg_update_direction(cg_)) {}

  std::vector<Vector<T>*> saved_vectors() override { return {&p_}; }
  MatrixView<const T> direction(Stream& /*on*/) override { return p_.view(); }

  // p = z = M^-1 r. The driver's r.z is the diagonal's, so another preconditioner needs its own.
  void start(Stream& on) override {
    const SystemView<T>& s = cg_.system;
    if (cg_.z_is_diagonal) return m_.apply(s.r, cg_.p, s.active(), on);
    precondition(on);
    vectors_.axpy({.leaves = s.leaves, .y = cg_.p, .x = cg_.z, .active = s.active()}, on);
    net_.allreduce(s.norms, on);
    take_rz(on);
  }

  void advance(int iterations, Stream& on) override {
    const SystemView<T>& s = cg_.system;
    const Product<T> q_and_pq{
        .leaves = s.leaves, .y = s.q, .other = cg_.p, .sums = cg_.pq, .active = s.active()};

    a_.apply(cg_.p, q_and_pq, on);  // q = Ap; p.q
    for (int i = 1; !vectors_.has_stopped(s.active()); ++i) {
      net_.allreduce(cg_.pq, on);
      fused_.cg_update_residual(cg_, on);  // alpha = r.z / p.q; r -= alpha q; r.r
      if (!cg_.z_is_diagonal && !is_last_step(on)) precondition(on);
      net_.allreduce(s.norms, on);                           // r.r and r.z in one message
      if (i == iterations) return update_x_and_p_->run(on);  // x += alpha p; p = z + beta p
      a_.apply_after(*update_x_and_p_, cg_.p, q_and_pq, on);
    }
  }

 private:
  // z = M^-1 r; r.z
  void precondition(Stream& on) {
    const SystemView<T>& s = cg_.system;
    m_.apply(s.r, cg_.z, s.active(), on);
    vectors_.add_dots({s.leaves, s.r.cols(), {{}, {s.r, cg_.z}}, s.norms, s.active()}, on);
  }

  // The last z is of no use. Only a factor costs so much that this is worth a wait and a message.
  bool is_last_step(Stream& on) {
    if (early_norms_.size() == 0) return false;
    const SystemView<T>& s = cg_.system;
    device_.copy_within(s.norms.data(), early_norms_.span().data(), early_norms_.span().bytes(),
                        on);
    net_.allreduce(early_norms_.span(), on);
    const std::vector<ExactSum> norms = downloaded(device_, early_norms_.span(), on);
    const std::vector<Iteration> iterations = downloaded(device_, s.iterations, on);
    for (std::size_t c = 0; c < iterations.size(); ++c) {
      if (iterations[c].running() && !(norms[2 * c].value() <= iterations[c].rr_target))
        return false;
    }
    return true;
  }

  // Moves r.z from the sums to the scalars.
  void take_rz(Stream& on) {
    const SystemView<T>& s = cg_.system;
    const std::vector<ExactSum> norms = downloaded(device_, s.norms, on);
    device_.zero(s.norms.data(), s.norms.bytes(), on);
    std::vector<Iteration> iterations = downloaded(device_, s.iterations, on);
    for (std::size_t c = 0; c < iterations.size(); ++c) iterations[c].rz = norms[2 * c + 1].value();
    upload(device_, iterations, s.iterations, on);
  }

  Operator<T>& a_;
  Preconditioner<T>& m_;
  Device& device_;
  Transport& net_;
  VectorKernels<T>& vectors_;
  MethodKernels<T>& fused_;
  Vector<T> p_;
  Buffer<ExactSum> pq_;
  Buffer<ExactSum> early_norms_;
  CgView<T> cg_;
  std::unique_ptr<DeferredStep> update_x_and_p_;
};

}  // namespace foxgrid::detail
