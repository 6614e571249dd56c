// The diagonal preconditioners.
#pragma once

#include <algorithm>

#include "linalg/diagonal.hpp"
#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

template <class T>
class DiagonalPreconditioner : public MatrixPreconditioner<T> {
 public:
  [[nodiscard]] bool updates_in_place() const override { return true; }
  [[nodiscard]] std::optional<DeviceSpan<const T>> as_diagonal() const override {
    return values_.span();
  }
  void reserve(std::int64_t /*columns*/) override {}
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    Diagonal<T>(*runtime_, leaves_, values_.span()).apply(r, z, active, on);
  }

 protected:
  // Not collective.
  void set(const ScaledMatrix<T>& a, const std::vector<T>& values) {
    runtime_ = &a.runtime();
    leaves_ = a.on_device->leaves();
    if (values_.size() != std::ssize(values))
      values_ = Buffer<T>(runtime_->device(), std::ssize(values));
    upload(runtime_->device(), values, values_.span(), runtime_->compute());
  }

 private:
  Runtime* runtime_ = nullptr;
  Leaves leaves_;
  Buffer<T> values_;
};

// M = D / omega
template <class T>
class Jacobi final : public DiagonalPreconditioner<T> {
 public:
  Jacobi(double omega, bool drops_signs)
      : omega_(static_cast<T>(omega)), drops_signs_(drops_signs) {}

  void setup(const ScaledMatrix<T>& a) override {
    agree(a.runtime().comm(), [&] {
      if (omega_ == 1 && (!drops_signs_ || a.has_positive_diagonal))
        return this->set(a, a.inverse_diagonal);
      std::vector<T> damped = a.inverse_diagonal;
      for (T& value : damped) value = omega_ * (drops_signs_ ? std::abs(value) : value);
      this->set(a, damped);
    });
  }

 private:
  T omega_;
  bool drops_signs_;
};

// Collective.
template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_jacobi(const ScaledMatrix<T>& a, double omega = 1,
                                                     bool drops_signs = false) {
  auto jacobi = std::make_unique<Jacobi<T>>(omega, drops_signs);
  jacobi->setup(a);
  return jacobi;
}

// The identity, but for hard penalties. Left alone, those would put the condition number past what
// the precision resolves.
template <class T>
class NoPreconditioner final : public DiagonalPreconditioner<T> {
 public:
  void setup(const ScaledMatrix<T>& a) override {
    agree(a.runtime().comm(), [&] {
      std::vector<T> values = a.weights;
      std::replace_if(
          values.begin(), values.end(), [](T w) { return w > hard_penalty_weight; }, 1);
      this->set(a, values);
    });
  }
};

}  // namespace foxgrid::detail
