// What the methods share that are made of row steps and scalar steps.
#pragma once

#include <algorithm>
#include <limits>

#include "krylov/method.hpp"

namespace foxgrid::detail {

// A step may record a lower bound on the condition number, in the place of CG's alpha.
class ConditionBound final : public Diagnostics {
 public:
  // Past the precision, the bound is only rounding.
  void add(const IterationRecord& record) override {
    highest_ = std::clamp(record.alpha, highest_, 1e16);
  }
  [[nodiscard]] double condition() const override { return highest_; }
  void archive(Archive& scalars) override { scalars(highest_); }

 private:
  double highest_ = 0;
};

template <class T>
class SteppedMethod : public IterativeMethod<T> {
 public:
  [[nodiscard]] ResidualBehaviour behaviour(bool /*may_be_definite*/) const override {
    return {.takes_any_norm = true};
  }

  [[nodiscard]] std::unique_ptr<Diagnostics> make_diagnostics() const override {
    return std::make_unique<ConditionBound>();
  }

  void advance(int iterations, Stream& on) final {
    const VectorKernels<T>& vectors = vector_kernels<T>(state_.runtime);
    for (int i = 0; i < iterations && !vectors.has_stopped(active()); ++i) iterate(on);
  }

  void archive(Archive& scalars) override {
    std::vector<double> values = download_scalars();
    scalars(values);
    upload(state_.runtime.device(), values, scalars_.span(), state_.runtime.compute());
  }

 protected:
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();

  // Each column has so many scalars, which start as these constants or as zero.
  SteppedMethod(State<T>& of, std::int64_t scalars,
                std::initializer_list<std::pair<int, double>> constants, std::int64_t most_sums)
      : state_(of),
        sums_(
            zeroed<ExactSum>(of.runtime.device(), most_sums * of.columns(), of.runtime.compute())),
        totals_(of.runtime.device(), sums_.size()) {
    std::vector<double> values(scalars * of.columns());
    for (std::int64_t c = 0; c < of.columns(); ++c) {
      for (const auto& [scalar, value] : constants) values[c * scalars + scalar] = value;
    }
    scalars_ = uploaded(of.runtime.device(), values, of.runtime.compute());
  }

  virtual void iterate(Stream& on) = 0;

  void use_vectors(std::initializer_list<MatrixView<T>> own) {
    view_ = state_.step_view({state_.iterations.span(), scalars_.span()}, own);
  }
  [[nodiscard]] State<T>& state() const { return state_; }
  [[nodiscard]] MethodKernels<T>& kernels() const { return method_kernels<T>(state_.runtime); }
  [[nodiscard]] MatrixView<T> vector(int place) const { return view_.vectors[place]; }
  [[nodiscard]] ActiveColumns active() const { return view_.recurrence.iterations; }
  [[nodiscard]] std::vector<double> download_scalars() const {
    return downloaded(state_.runtime.device(), scalars_.span(), state_.runtime.compute());
  }

  // With so many sums for each column.
  [[nodiscard]] StepView<T> view(std::int64_t sums) {
    StepView<T> with = view_;
    with.recurrence.sums = sums_.span().subspan(0, sums * state_.columns());
    with.recurrence.totals = totals_.span().subspan(0, sums * state_.columns());
    return with;
  }
  template <class Kind>
  void pass(Kind step, Stream& on, std::int64_t sums = Kind::sums) {
    kernels().run(RowStep(step), view(sums), on);
  }
  // Collective. Completes the sums, and gives them to a scalar step.
  void reduce(const ScalarStep& step, std::int64_t sums, Stream& on) {
    const Recurrence recurrence = view(sums).recurrence;
    if (sums > 0) state_.runtime.transport().allreduce(recurrence.sums, on);
    kernels().run(step, recurrence, on);
  }

  // The rest is collective, and names vectors by their places. This returns false for a diagonal
  // M^-1, which the row steps apply.
  bool precondition(int from, int to, Stream& on) {
    if (!view_.has_diagonal) state_.system.m.apply(vector(from), vector(to), active(), on);
    return !view_.has_diagonal;
  }
  void multiply(int from, int to, Stream& on) {
    state_.system.a.multiply(vector(from), vector(to), active(), on);
  }
  // Also sums the product times `other`.
  void multiply_dot(int from, int to, int other, Stream& on) {
    state_.system.a.apply(vector(from),
                          {.leaves = view_.leaves,
                           .y = vector(to),
                           .other = vector(other),
                           .sums = view(1).recurrence.sums,
                           .active = active()},
                          on);
  }

 private:
  State<T>& state_;
  Buffer<double> scalars_;
  Buffer<ExactSum> sums_;
  Buffer<double> totals_;
  StepView<T> view_;
};

}  // namespace foxgrid::detail
