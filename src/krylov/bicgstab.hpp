#pragma once

#include "krylov/stepped_method.hpp"

namespace foxgrid::detail::bicgstab {

template <class T>
class Bicgstab final : public SteppedMethod<T> {
 public:
  explicit Bicgstab(State<T>& of)
      : SteppedMethod<T>(of, scalar_count, {{epsilon, SteppedMethod<T>::epsilon}}, sum_count) {
    for (Vector<T>& vector : room_) vector = of.system.a.make_operand(of.columns());
    this->use_vectors(
        {room_[0].view(), room_[1].view(), room_[2].view(), room_[3].view(), room_[4].view()});
  }

  std::vector<Vector<T>*> saved_vectors() override {
    return {&room_[0], &room_[1], &room_[4]};
  }  // p, z, shadow

  void start(Stream& on) override {
    this->pass(Begin(), on);
    this->reduce(FirstRho(), 1, on);
  }

 private:
  void iterate(Stream& on) override {
    this->precondition(p, z, on);
    this->multiply_dot(z, v, shadow, on);
    this->reduce(Alpha(), 1, on);
    this->pass(HalfStep(), on);
    this->precondition(r, y, on);
    this->multiply(y, t, on);
    this->pass(Products(), on);
    this->reduce(Omega(), sum_count, on);  // stop?
    this->pass(Advance(), on);
  }

  std::array<Vector<T>, 5> room_;
};

}  // namespace foxgrid::detail::bicgstab
