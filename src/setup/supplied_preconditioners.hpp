// Preconditioners that are not made from the system's own matrix. Each works on rows of its own, so
// the vectors go there and back.
#pragma once

#include "precond/matrix_preconditioner.hpp"
#include "setup/caller_vectors.hpp"
#include "setup/callers_function.hpp"
#include "setup/system.hpp"

namespace foxgrid::detail {

// The caller's function, which gets its vectors in the layout of the right-hand side.
template <class T>
class CallersPreconditioner final : public MatrixPreconditioner<T> {
 public:
  CallersPreconditioner(Runtime& runtime, CallersFunction<T> function,
                        const CallerLayouts<T>& layouts, const Supports<T>* supports)
      : runtime_(runtime), function_(std::move(function)), layouts_(layouts), supports_(supports) {}

  // The function is in the units of the matrix as it was given.
  void setup(const ScaledMatrix<T>& a) override {
    leaves_ = a.on_device->leaves();
    inverse_factor_ = 1 / a.factor;
  }
  [[nodiscard]] bool updates_in_place() const override { return true; }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 1, .capturable = false};
  }

  void reserve(std::int64_t columns) override {
    layout_ = layouts_.latest_input();
    layout_->scatter().reserve(columns);
    function_.reserve(runtime_, layout_->local_rows(), columns);
    const Leaves callers = leaves_of(layout_->partition(), runtime_.comm().rank());
    callers_r_ = {runtime_, callers, columns};
    callers_z_ = {runtime_, callers, columns};
    unscaled_z_ = {runtime_, leaves_, columns};
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    layout_->scatter().forward(r, callers_r_.view(), on);
    function_.apply(runtime_, callers_r_.view(), callers_z_.view(), active, on);
    layout_->scatter().backward(callers_z_.view(), unscaled_z_.view(), on);
    if (supports_ != nullptr) supports_->clear(unscaled_z_);
    vector_kernels<T>(runtime_).update({.leaves = leaves_,
                                        .y = z,
                                        .other = unscaled_z_.view(),
                                        .active = active,
                                        .omega = inverse_factor_},
                                       on);
  }

 private:
  Runtime& runtime_;
  CallersFunction<T> function_;
  const CallerLayouts<T>& layouts_;
  const Supports<T>* supports_;  // null without any
  std::shared_ptr<CallerLayout<T>> layout_;
  Leaves leaves_;
  T inverse_factor_ = 1;
  Vector<T> callers_r_;
  Vector<T> callers_z_;
  Vector<T> unscaled_z_;
};

// That of another system with the same unknowns, which it borrows. Both matrices are scaled to be
// near 1, so it needs no factor.
template <class T>
class OtherSystemsPreconditioner final : public MatrixPreconditioner<T> {
 public:
  // Collective. `user_rows` has the other system's number of each of this rank's rows.
  OtherSystemsPreconditioner(const System<T>& other, std::span<const std::int64_t> user_rows)
      : other_(other), scatter_(other.runtime(), other.order().plan_to(user_rows)) {}

  void setup(const ScaledMatrix<T>& /*a*/) override {}
  void describe(SolverSetup& setup) const override {
    const SolverSetup& theirs = other_.setup();
    setup.options.preconditioner = theirs.options.preconditioner;
    setup.options.omega = theirs.options.omega;
    setup.options.block_size = theirs.options.block_size;
    setup.reason = theirs.reason;
    setup.modes = theirs.modes;
    setup.levels = theirs.levels;
    setup.complexity = theirs.complexity;
    setup.reuse = theirs.reuse;
    setup.factor = theirs.factor;
  }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return other_.equations().m.traits();
  }

  void reserve(std::int64_t columns) override {
    const LinearSystem<T> theirs = other_.equations();
    theirs.m.reserve(columns);
    scatter_.reserve(columns);
    r_ = theirs.a.make_vector(columns);
    z_ = theirs.a.make_vector(columns);
  }

  // An idle column of z is scratch to every method, so it does no harm to write there.
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    scatter_.backward(r, r_.view(), on);
    other_.equations().m.apply(r_.view(), z_.view(), active, on);
    scatter_.forward(z_.view(), z, on);
  }

 private:
  const System<T>& other_;
  Scatter<T> scatter_;
  Vector<T> r_;
  Vector<T> z_;
};

}  // namespace foxgrid::detail
