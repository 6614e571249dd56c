#pragma once

#include <array>
#include <memory>

#include "solvers/cg.hpp"

namespace foxgrid::detail {

// Ghysels and Vanroose's CG. Its one reduction an iteration is under way during the product and the
// preconditioner, at the price of recurrences for u = M^-1 r, w = Au, s = Ap, q = M^-1 s and z =
// Aq.
template <class T>
class PipelinedCg final : public IterativeMethod<T> {
 public:
  explicit PipelinedCg(State<T>& state)
      : system_(state.system),
        device_(system_.runtime.device()),
        k_(*device_.kernels<T>().vector),
        reducing_(device_.make_stream()),
        summed_(device_.make_event()),
        reduced_(device_.make_event()) {
    const std::int64_t columns = state.iterations.size();
    for (Vectors<T>& vectors : room_)
      vectors = {system_.runtime, system_.leaves, columns, system_.a->margins()};
    sums_ = zeroed<ExactSum>(device_, pipelined_sums * columns, system_.runtime.compute());
    v_ = {state.view(),    room_[0].view(), room_[1].view(), room_[2].view(), room_[3].view(),
          room_[4].view(), room_[5].view(), room_[6].view(), sums_.span()};
  }

  [[nodiscard]] GrowthLimits limits() const override { return cg_limits<T>; }
  Vectors<T>* direction() override { return &room_[3]; }
  [[nodiscard]] bool pauses_anywhere() const override { return false; }

  void start(Stream& on) override {
    k_.update({.leaves = system_.leaves, .y = v_.p, .gate = gate()}, on);  // p = 0
    precondition_and_multiply(v_.system.r, v_.u, v_.w, on);
    iterate(true, on);
  }

  // The recurrences drift apart far faster than plain CG's one, so each batch replaces their
  // vectors by what they stand for. The driver replaces r.
  void advance(Stream& on) override {
    precondition_and_multiply(v_.system.r, v_.u, v_.w, on);
    precondition_and_multiply(v_.w, v_.m, v_.system.q, on);
    system_.a->apply(v_.p, plain_product(system_.leaves, v_.s, gate()), on);
    precondition_and_multiply(v_.s, v_.q, v_.z, on);
    for (int i = 0; i < batch_length && !k_.has_stopped(gate()); ++i) iterate(false, on);
  }

 private:
  void iterate(bool starting, Stream& on) {
    k_.pipelined_step(v_, starting, on);  // the recurrences; r.r, r.u and w.u
    on.record(*summed_);
    reducing_->wait(*summed_);
    system_.runtime.transport().allreduce(v_.sums, *reducing_, Overlap::wanted);
    reducing_->record(*reduced_);
    precondition_and_multiply(v_.w, v_.m, v_.system.q, on);
    on.wait(*reduced_);
    k_.pipelined_judge(v_, starting, on);  // stop? alpha and beta
  }

  void precondition_and_multiply(MatrixView<const T> from, MatrixView<T> between, MatrixView<T> to,
                                 Stream& on) {
    if (system_.inverse) {
      system_.inverse->apply(from, between, gate(), on);
    } else {
      k_.update({.leaves = system_.leaves,
                 .y = between,
                 .other = from,
                 .diagonals = system_.diagonals(),
                 .gate = gate()},
                on);
    }
    system_.a->apply(between, plain_product(system_.leaves, to, gate()), on);
  }

  [[nodiscard]] Gate gate() const { return v_.system.iterations; }

  const System<T>& system_;
  Device& device_;
  VectorKernels<T>& k_;
  std::unique_ptr<Stream> reducing_;
  std::unique_ptr<Event> summed_;
  std::unique_ptr<Event> reduced_;
  std::array<Vectors<T>, 7> room_;
  Buffer<ExactSum> sums_;
  PipelinedView<T> v_;
};

}  // namespace foxgrid::detail
