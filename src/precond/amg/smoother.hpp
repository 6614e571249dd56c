// Multigrid's smoothers.
#pragma once

#include <array>
#include <cmath>
#include <memory>

#include "kernels/setup/shared_list.hpp"
#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"

namespace foxgrid::detail {

// Damps the part of the error of A x = b that the next level cannot see. For a symmetric A the two
// calls are each other's transposes, so that the cycle is symmetric too. Both are collective, and
// their `x` and `scratch` need A's margins.
template <class U>
class Smoother {
 public:
  virtual ~Smoother() = default;

  virtual void reserve(std::int64_t /*columns*/) {}
  // From zero.
  virtual void presmooth(MatrixView<const U> b, MatrixView<U> scratch, MatrixView<U> result,
                         ActiveColumns active, Stream& on) = 0;
  // From x, which may be the result too.
  virtual void postsmooth(MatrixView<const U> b, MatrixView<U> x, MatrixView<U> scratch,
                          MatrixView<U> result, ActiveColumns active, Stream& on) = 0;
};

// Chebyshev's polynomial of degree 2 in D^-1 A, as two steps of damped Jacobi.
template <class U>
class ChebyshevSmoother final : public Smoother<U> {
 public:
  // The inverse is padded.
  ChebyshevSmoother(std::shared_ptr<Operator<U>> a, SharedList<const U> inverse_diagonal)
      : a_(std::move(a)), inverse_diagonal_(std::move(inverse_diagonal)) {}

  // Comes before the first use. `largest` is about the largest eigenvalue of D^-1 A. The polynomial
  // damps the upper part of the spectrum, with a margin for the estimate's error.
  void tune(double largest) {
    const double high = 1.1 * largest;
    const double low = 0.15 * largest;
    const double offset = (high - low) / 2 * std::sqrt(0.5);
    omegas_ = {static_cast<U>(1 / ((high + low) / 2 + offset)),
               static_cast<U>(1 / ((high + low) / 2 - offset))};
  }

  void presmooth(MatrixView<const U> b, MatrixView<U> scratch, MatrixView<U> result,
                 ActiveColumns active, Stream& on) override {
    vector_kernels<U>(a_->runtime()).update(jacobi_step(0, b, {}, scratch, active), on);
    a_->apply(scratch, jacobi_step(1, b, scratch, result, active), on);
  }

  void postsmooth(MatrixView<const U> b, MatrixView<U> x, MatrixView<U> scratch,
                  MatrixView<U> result, ActiveColumns active, Stream& on) override {
    a_->apply(x, jacobi_step(1, b, x, scratch, active), on);
    a_->apply(scratch, jacobi_step(0, b, scratch, result, active), on);
  }

 private:
  // to = from + omega D^-1 (b - A from)
  [[nodiscard]] Product<U> jacobi_step(int number, MatrixView<const U> b, MatrixView<const U> from,
                                       MatrixView<U> to, ActiveColumns active) const {
    return {.fusion = Fusion::update,
            .leaves = a_->leaves(),
            .y = to,
            .other = b,
            .diagonals = {{}, inverse_diagonal_.span()},
            .active = active,
            .base = from,
            .omega = omegas_[number]};
  }

  std::shared_ptr<Operator<U>> a_;
  SharedList<const U> inverse_diagonal_;
  std::array<U, 2> omegas_{};  // the inverses of the polynomial's roots
};

// One step of x += M^-1 (b - Ax).
template <class U>
class SplittingSmoother final : public Smoother<U> {
 public:
  SplittingSmoother(std::shared_ptr<Operator<U>> a, std::unique_ptr<Preconditioner<U>> m)
      : a_(std::move(a)), m_(std::move(m)) {}

  void reserve(std::int64_t columns) override { m_->reserve(columns); }

  void presmooth(MatrixView<const U> b, MatrixView<U> /*scratch*/, MatrixView<U> result,
                 ActiveColumns active, Stream& on) override {
    m_->apply(b, result, active, on);
  }

  void postsmooth(MatrixView<const U> b, MatrixView<U> x, MatrixView<U> scratch,
                  MatrixView<U> result, ActiveColumns active, Stream& on) override {
    a_->residual(b, x, scratch, active, on);
    m_->apply(scratch, scratch, active, on);
    vector_kernels<U>(a_->runtime())
        .axpy({.leaves = a_->leaves(), .y = result, .base = x, .x = scratch, .active = active}, on);
  }

 private:
  std::shared_ptr<Operator<U>> a_;
  std::unique_ptr<Preconditioner<U>> m_;  // which must work in place
};

}  // namespace foxgrid::detail
