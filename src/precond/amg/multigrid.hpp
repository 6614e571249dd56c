// Algebraic multigrid by smoothed aggregation. It is set up in double precision.
#pragma once

#include <memory>

#include "precond/amg/hierarchy.hpp"
#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

template <class T>
class Multigrid final : public MatrixPreconditioner<T> {
 public:
  // With `may_round`, the levels may be in single precision, which is not quite linear.
  explicit Multigrid(bool may_round) : may_round_(may_round) {}

  void setup(const ScaledMatrix<T>& a) override;
  // For a caller that knows about the largest eigenvalue of D^-1 A.
  void setup(const ScaledMatrix<T>& a, double largest) { build(a, nullptr, largest, true); }
  // Keeps the transfers between the levels, if there are any.
  void update(const ScaledMatrix<T>& a) override {
    build(a, hierarchy_.plans.get(), 0, hierarchy_.shares_operator);
  }
  [[nodiscard]] bool update_reads_operator() const override { return hierarchy_.shares_operator; }

  [[nodiscard]] const Hierarchy<T>& hierarchy() const { return hierarchy_; }
  void describe(SolverSetup& setup) const override {
    setup.levels = hierarchy_.levels;
    setup.complexity = hierarchy_.complexity;
  }

  // Rounding can leave a free body's motion in the coarsest level.
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 2, .may_amplify_null_space = true};
  }
  void reserve(std::int64_t columns) override { hierarchy_.cycle->reserve(columns); }
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    hierarchy_.cycle->apply(r, z, active, on);
  }

 private:
  void build(const ScaledMatrix<T>& a, const LevelPlans* kept, double largest, bool may_share);

  bool may_round_;
  Hierarchy<T> hierarchy_;
};

}  // namespace foxgrid::detail
