#pragma once

#include "krylov/stepped_method.hpp"

namespace foxgrid::detail::minres {

template <class T>
class Minres final : public SteppedMethod<T> {
 public:
  explicit Minres(State<T>& of)
      : SteppedMethod<T>(of, scalar_count, {{epsilon, SteppedMethod<T>::epsilon}}, sum_count) {
    for (Vector<T>& vector : room_) vector = of.system.a.make_operand(of.columns());
    this->use_vectors(
        {room_[0].view(), room_[1].view(), room_[2].view(), room_[3].view(), room_[4].view()});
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
