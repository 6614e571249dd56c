#pragma once

#include "krylov/stepped_method.hpp"

namespace foxgrid::detail::gmres {

// x and r stay as they are during a cycle. So a checkpoint needs no basis: the steps that made it
// are taken again.
template <class T>
class Gmres final : public SteppedMethod<T> {
 public:
  Gmres(State<T>& of, std::int64_t most)
      : SteppedMethod<T>(of, scalar_count(most),
                         {{epsilon, SteppedMethod<T>::epsilon}, {restart, most}}, most),
        most_(most),
        v_(of.system.a.make_vector(of.columns())),
        z_(of.system.a.make_operand(of.columns())),
        // Not zeroed, so that a short solve touches only the memory that it needs.
        basis_(of.runtime.device(),
               v_.view().rows() * of.columns() * most * (of.system.m.as_diagonal() ? 1 : 2)) {
    this->use_vectors({v_.view(), z_.view()});
  }

  [[nodiscard]] ResidualBehaviour behaviour(bool /*may_be_definite*/) const override {
    return {.takes_any_norm = true, .keeps_best = false};
  }

  void start(Stream& on) override {
    this->pass(Begin(), on);
    this->reduce(FirstNorm(), 1, on);
  }

  void finish(Stream& on) override {
    this->reduce(BackSubstitute(), 0, on);
    this->kernels().combine(basis(0), on);
    this->pass(Correct(), on);
  }

  void archive(Archive& scalars) override {
    const std::vector<double> all = this->download_scalars();
    lengths_.clear();
    for (std::size_t i = length; i < all.size(); i += scalar_count(most_))
      lengths_.push_back(all[i]);
    scalars(lengths_);
  }

  void resume(Stream& on) override {
    Device& device = this->state().runtime.device();
    const DeviceSpan<Iteration> iterations = this->state().iterations.span();
    const std::vector<Iteration> saved = downloaded(device, iterations, on);
    std::vector<Iteration> again = saved;
    for (std::size_t c = 0; c < saved.size(); ++c) {
      if (saved[c].phase == Phase::done) continue;
      again[c].phase = Phase::running;
      again[c].count_limit = saved[c].count + 1;
    }
    upload(device, again, iterations, on);
    start(on);
    for (std::size_t c = 0; c < saved.size(); ++c)
      again[c].count = again[c].count_limit - static_cast<std::int64_t>(lengths_.at(c));
    upload(device, again, iterations, on);
    this->advance(static_cast<int>(*std::max_element(lengths_.begin(), lengths_.end())), on);
    upload(device, saved, iterations, on);
  }

 private:
  void iterate(Stream& on) override {
    this->pass(Normalize(), on);
    this->precondition(v, z, on);
    this->multiply(z, w, on);
    this->kernels().extend_and_project(basis(most_), on);
    this->reduce(Project(), most_, on);
    this->kernels().orthogonalize(basis(1), on);
    this->reduce(Rotate(), 1, on);  // stop?
  }

  Basis<T> basis(std::int64_t sums) {
    const StepView<T> step = this->view(sums);
    const std::int64_t count = most_ * v_.columns();
    const MatrixView<T> all(basis_.span(), v_.view().rows(), step.has_diagonal ? count : 2 * count);
    return {step, all.columns(0, count), all.columns(count, all.cols() - count)};
  }

  std::int64_t most_;  // vectors in the basis
  Vector<T> v_;
  Vector<T> z_;
  Buffer<T> basis_;
  std::vector<double> lengths_;  // of each column's basis at the checkpoint
};

}  // namespace foxgrid::detail::gmres
