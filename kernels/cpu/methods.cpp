// The methods' fused steps.
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/leafwise_step.hpp"
#include "kernels/cpu/step_loops.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T>
class CgDirectionUpdate final : public LeafwiseStep<T> {
 public:
  CgDirectionUpdate(const Team& team, const LeafKernels<T>& leaf, const CgView<T>& cg)
      : team_(team), leaf_(leaf), cg_(cg) {}

  void run(Stream& on) override {
    on.synchronize();
    const Leaves leaves = cg_.system.leaves;
    for (std::int64_t c = 0; c < cg_.p.cols(); ++c) {
      if (!cg_.system.iterations.data()[c].running()) continue;
      begin(c);
      team_.share(leaves.count(), vector_pass_bytes<T>(leaves), [&](Range own) {
        if (!own.empty()) apply({leaves.rows(own.first).first, leaves.rows(own.last - 1).last});
      });
    }
  }

  // Ends the column's iteration, from its norms.
  void begin(std::int64_t column) override {
    const SystemView<T>& s = cg_.system;
    Iteration& it = s.iterations.data()[column];
    const double rr = s.norms.data()[2 * column].take();
    const double rz = s.norms.data()[2 * column + 1].take();
    alpha_ = static_cast<T>(it.alpha);
    beta_ = static_cast<T>(cg_beta(it, rz));
    column_ = column;
    is_best_ = is_new_best(it, rr);
    finish_cg(it, rr, rz);
  }

  void apply(Range rows) const override {
    leaf_.update_direction(rows.size(), alpha_, beta_, at(cg_.z, rows, column_),
                           at(cg_.p, rows, column_), at(cg_.system.x, rows, column_));
    if (is_best_)
      std::copy_n(at(cg_.system.x, rows, column_), rows.size(), at(cg_.system.best, rows, column_));
  }

  [[nodiscard]] PrefetchTargets<T> operands(Range rows) const override {
    return {at(cg_.z, rows, column_), at(cg_.p, rows, column_), at(cg_.system.x, rows, column_)};
  }

 private:
  const Team& team_;
  const LeafKernels<T>& leaf_;
  CgView<T> cg_;
  std::int64_t column_ = 0;
  T alpha_ = 0;
  T beta_ = 0;
  bool is_best_ = false;
};

template <class T>
class CpuMethodKernels final : public MethodKernels<T> {
 public:
  CpuMethodKernels(const Team& team, const LeafKernels<T>& leaf)
      : team_(team), leaf_(leaf), steps_(team, leaf) {}

  void run(const RowStep& step, const StepView<T>& view, Stream& on) override {
    on.synchronize();
    steps_.run(step, view);
  }
  void run(const ScalarStep& step, const Recurrence& recurrence, Stream& on) override {
    on.synchronize();
    for (std::int64_t i = 0; i < recurrence.sums.size(); ++i)
      recurrence.totals.data()[i] = recurrence.sums.data()[i].take();
    for (std::int64_t c = 0; c < recurrence.iterations.size(); ++c)
      std::visit([&]<class Kind>(Kind) { run_scalar_step<Kind>(recurrence, c); }, step);
  }

  void extend_and_project(const gmres::Basis<T>& basis, Stream& on) override {
    on.synchronize();
    steps_.extend_and_project(basis);
  }
  void orthogonalize(const gmres::Basis<T>& basis, Stream& on) override {
    on.synchronize();
    steps_.add_combination(basis, WhichColumns::running);
  }
  void combine(const gmres::Basis<T>& basis, Stream& on) override {
    on.synchronize();
    steps_.add_combination(basis, WhichColumns::closing);
  }

  void cg_update_residual(const CgView<T>& cg, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = cg.system;
    Iteration* its = s.iterations.data();
    for (std::int64_t c = 0; c < s.iterations.size(); ++c) {
      if (its[c].running()) take_step(its[c], cg_step(its[c], cg.pq.data()[c].take()));
    }
    const std::int64_t ahead =
        vector_pass_bytes<T>(s.leaves) > core_cache_bytes ? -s.leaves.length : 0;
    for_each_leaf<T, Sweep::backwards>(
        team_, s.leaves, {s.x.cols(), s.active()}, s.norms, [&](Range rows, std::int64_t c) {
          T* r = at(s.r, rows, c);
          T* q = at(s.q, rows, c);
          const auto alpha = static_cast<T>(its[c].alpha);
          if (cg.z_is_diagonal)
            return leaf_.update_residual(rows.size(), r, alpha, q, r, at(cg.z, rows, c),
                                         at(s.diagonals, rows), ahead);
          return LeafSums{leaf_.update_residual(rows.size(), r, alpha, q, r, nullptr,
                                                {at(s.diagonals.weights, rows), nullptr},
                                                ahead)[0]};
        });
  }

  std::unique_ptr<DeferredStep> cg_update_direction(const CgView<T>& cg) override {
    return std::make_unique<CgDirectionUpdate<T>>(team_, leaf_, cg);
  }

  void pipelined_step(const PipelinedView<T>& v, bool starting, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = v.system;
    each_running(s, v.sums, [&](Range rows, std::int64_t c) {
      const Iteration& it = s.iterations.data()[c];
      const auto alpha = static_cast<T>(starting ? 0 : it.alpha);
      const auto beta = static_cast<T>(starting ? 0 : it.beta);
      const auto own = [&](MatrixView<T> vectors) { return at(vectors, rows, c); };
      const auto set = [&](MatrixView<T> y, MatrixView<T> base, T factor, MatrixView<T> other) {
        leaf_.axpy(rows.size(), own(base), factor, own(other), own(y));
      };
      set(v.p, v.u, beta, v.p);
      set(s.x, s.x, alpha, v.p);
      set(v.q, v.m, beta, v.q);
      set(v.u, v.u, -alpha, v.q);
      set(v.s, v.w, beta, v.s);
      const LeafSums rr =
          leaf_.update_residual(rows.size(), own(s.r), alpha, own(v.s), own(s.r), nullptr,
                                {at(s.diagonals.weights, rows), nullptr}, 0);
      set(v.z, s.q, beta, v.z);
      set(v.w, v.w, -alpha, v.z);
      return LeafSums{rr[0], leaf_.dot(rows.size(), own(s.r), own(v.u))[0],
                      leaf_.dot(rows.size(), own(v.w), own(v.u))[0]};
    });
  }

  void pipelined_finish(const PipelinedView<T>& v, bool starting, Stream& on) override {
    on.synchronize();
    for (std::int64_t c = 0; c < v.system.iterations.size(); ++c) {
      Iteration& it = v.system.iterations.data()[c];
      ExactSum* sums = v.sums.data() + pipelined_sums * c;
      if (it.running())
        finish_pipelined(it, sums[0].take(), sums[1].take(), sums[2].take(), starting);
    }
  }

  void jacobi_correct(const SystemView<T>& s, Stream& on) override {
    on.synchronize();
    each_running(s, {}, [&](Range rows, std::int64_t c) {
      if (s.iterations.data()[c].is_best())
        std::copy_n(at(s.x, rows, c), rows.size(), at(s.best, rows, c));
      leaf_.correct(rows.size(), at(s.diagonals.preconditioner, rows), at(s.r, rows, c),
                    at(s.x, rows, c));
      return LeafSums{};
    });
  }

  void stationary_finish(const SystemView<T>& s, Stream& on) override {
    on.synchronize();
    for (std::int64_t c = 0; c < s.iterations.size(); ++c) {
      Iteration& it = s.iterations.data()[c];
      ExactSum* norms = s.norms.data() + 2 * c;
      if (it.running()) finish_sweep(it, norms[0].take(), norms[1].take());
    }
  }

 private:
  template <class Body>
  void each_running(const SystemView<T>& s, DeviceSpan<ExactSum> sums, const Body& body) {
    for_each_leaf<T>(team_, s.leaves, {s.x.cols(), s.active()}, sums, body);
  }

  const Team& team_;
  const LeafKernels<T>& leaf_;
  StepLoops<T> steps_;
};

}  // namespace

template <class T>
std::unique_ptr<MethodKernels<T>> make_method_kernels(const Team& team,
                                                      const LeafKernels<T>& leaf) {
  return std::make_unique<CpuMethodKernels<T>>(team, leaf);
}

template std::unique_ptr<MethodKernels<float>> make_method_kernels(const Team&,
                                                                   const LeafKernels<float>&);
template std::unique_ptr<MethodKernels<double>> make_method_kernels(const Team&,
                                                                    const LeafKernels<double>&);

}  // namespace foxgrid::detail::cpu
