#pragma once

#include <array>
#include <memory>

#include "krylov/cg_family.hpp"

namespace foxgrid::detail {

// Ghysels and Vanroose's CG. Its one reduction an iteration is under way during the product and the
// preconditioner, at the price of recurrences for u = M^-1 r, w = Au, s = Ap, q = M^-1 s and z =
// Aq.
template <class T>
class PipelinedCg final : public CgFamily<T> {
 public:
  explicit PipelinedCg(State<T>& state)
      : CgFamily<T>(state.system.m),
        state_(state),
        a_(state.system.a),
        m_(state.system.m),
        net_(state.runtime.transport()),
        vectors_(vector_kernels<T>(state.runtime)),
        fused_(method_kernels<T>(state.runtime)),
        reducing_(state.runtime.device().make_stream()),
        summed_(state.runtime.device().make_event()),
        reduced_(state.runtime.device().make_event()),
        sums_(zeroed<ExactSum>(state.runtime.device(), pipelined_sums * state.columns(),
                               state.runtime.compute())),
        betas_(state.runtime.device(), state.columns()) {
    for (Vector<T>& vector : room_) vector = a_.make_operand(state.columns());
    const auto& [u, w, m, p, s, q, z] = room_;
    v_ = {state.view(), u.view(), w.view(), m.view(),    p.view(),
          s.view(),     q.view(), z.view(), sums_.span()};
  }

  std::vector<Vector<T>*> saved_vectors() override { return {&room_[3]}; }  // p
  // The next direction, p = u + beta p, is made only by the step that would take it.
  MatrixView<const T> direction(Stream& on) override {
    Device& device = state_.runtime.device();
    std::vector<T> betas;
    for (const Iteration& it : downloaded(device, v_.system.iterations, on))
      betas.push_back(static_cast<T>(it.beta));
    upload(device, betas, betas_.span(), on);
    m_.apply(v_.system.r, v_.u, {}, on);
    vectors_.axpy({.leaves = a_.leaves(), .y = v_.u, .base = v_.u, .a = betas_.span(), .x = v_.p},
                  on);
    return v_.u;
  }
  [[nodiscard]] bool pauses_anywhere() const override { return false; }

  void start(Stream& on) override {
    vectors_.update({.leaves = a_.leaves(), .y = v_.p, .active = v_.system.active()}, on);  // p = 0
    precondition_and_multiply(v_.system.r, v_.u, v_.w, on);
    iterate(true, on);
  }

  // The recurrences drift apart far faster than plain CG's one, so each batch replaces their
  // vectors by what they stand for. The driver replaces r.
  void begin_batch(Stream& on) override {
    precondition_and_multiply(v_.system.r, v_.u, v_.w, on);
    precondition_and_multiply(v_.w, v_.m, v_.system.q, on);
    a_.multiply(v_.p, v_.s, v_.system.active(), on);
    precondition_and_multiply(v_.s, v_.q, v_.z, on);
  }

  void advance(int iterations, Stream& on) override {
    for (int i = 0; i < iterations && !vectors_.has_stopped(v_.system.active()); ++i)
      iterate(false, on);
  }

 private:
  void iterate(bool starting, Stream& on) {
    fused_.pipelined_step(v_, starting, on);  // the recurrences; r.r, r.u and w.u
    on.record(*summed_);
    reducing_->wait(*summed_);
    net_.allreduce(v_.sums, *reducing_, Overlap::wanted);
    reducing_->record(*reduced_);
    precondition_and_multiply(v_.w, v_.m, v_.system.q, on);
    on.wait(*reduced_);
    fused_.pipelined_finish(v_, starting, on);  // stop? alpha and beta
    state_.keep_best(on);
  }

  void precondition_and_multiply(MatrixView<const T> from, MatrixView<T> between, MatrixView<T> to,
                                 Stream& on) {
    m_.apply(from, between, v_.system.active(), on);
    a_.multiply(between, to, v_.system.active(), on);
  }

  State<T>& state_;
  Operator<T>& a_;
  Preconditioner<T>& m_;
  Transport& net_;
  VectorKernels<T>& vectors_;
  MethodKernels<T>& fused_;
  std::unique_ptr<Stream> reducing_;
  std::unique_ptr<Event> summed_;
  std::unique_ptr<Event> reduced_;
  Buffer<ExactSum> sums_;
  Buffer<T> betas_;
  std::array<Vector<T>, 7> room_;
  PipelinedView<T> v_;
};

}  // namespace foxgrid::detail
