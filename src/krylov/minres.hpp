#pragma once

#include "krylov/stepped_method.hpp"

namespace foxgrid::detail::minres {

// Each step records a lower bound on the condition number, in the place of CG's alpha.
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
class Minres final : public SteppedMethod<T> {
 public:
  explicit Minres(State<T>& of)
      : SteppedMethod<T>(of, scalar_count, {{epsilon, SteppedMethod<T>::epsilon}}, sum_count) {
    for (Vector<T>& vector : room_) vector = of.system.a.make_operand(of.columns());
    this->use_vectors(
        {room_[0].view(), room_[1].view(), room_[2].view(), room_[3].view(), room_[4].view()});
  }

  [[nodiscard]] std::unique_ptr<Diagnostics> make_diagnostics() const override {
    return std::make_unique<ConditionBound>();
  }
  std::vector<Vector<T>*> saved_vectors() override {
    return {&room_[0], &room_[1], &room_[2], &room_[3], &room_[4]};
  }

  void start(Stream& on) override {
    this->state().system.m.apply(this->vector(r), this->vector(z), this->active(), on);
    this->pass(Begin(), on);
    this->reduce(FirstBeta(), 1, on);
  }

 private:
  void iterate(Stream& on) override {
    this->multiply_dot(z, q, z, on);
    this->reduce(Alpha(), 1, on);
    this->pass(Lanczos(), on);
    if (this->precondition(u, q, on)) this->pass(NextBeta(), on, sum_count);
    this->reduce(Rotate(), sum_count, on);  // stop?
    this->pass(Advance(), on);
  }

  std::array<Vector<T>, 5> room_;
};

}  // namespace foxgrid::detail::minres
