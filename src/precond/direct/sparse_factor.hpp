// A sparse matrix's multifrontal factorization, as a preconditioner.
#pragma once

#include <memory>
#include <optional>

#include "precond/direct/analysis.hpp"
#include "precond/direct/pivot_summary.hpp"
#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

enum class FactorUse {
  any_matrix,  // Cholesky if it succeeds, or else LDL' or LU
  cholesky,
  under_cg,  // Cholesky, in single precision where that pays
};

template <class T>
class SparseFactor final : public MatrixPreconditioner<T> {
 public:
  // `analysis` may be one that is under way for the matrix, or null.
  explicit SparseFactor(FactorUse use, std::shared_ptr<Analysis> analysis = nullptr)
      : use_(use), analysis_(std::move(analysis)) {}

  // New values keep the analysis, unless they need other pivots.
  void setup(const ScaledMatrix<T>& a) override;

  void describe(SolverSetup& setup) const override;
  [[nodiscard]] Breakdown breakdown() const override;
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 1,
            .capturable = false,
            .is_exact = true,
            .may_be_unstable = made_.pivoting != Pivoting::none,
            .may_amplify_null_space = made_.pivots.null > 0};
  }
  void reserve(std::int64_t columns) override { made_.solves->reserve(columns); }
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    made_.solves->apply(r, z, active, on);
  }

 private:
  struct Made {
    std::unique_ptr<Preconditioner<T>> solves;
    Pivoting pivoting = Pivoting::none;
    PivotSummary pivots;
    std::int64_t entries = 0;
    bool is_single = false;
    double backward_error = 0;  // of a trial, after pivoting
  };

  // In the precision F.
  template <class F>
  Made make(const ScaledMatrix<T>& a, Pivoting pivoting, Preparation how = Preparation::diagonal);
  Made make_with_pivoting(const ScaledMatrix<T>& a);
  [[nodiscard]] bool gains_from_single_precision(const ScaledMatrix<T>& a);

  FactorUse use_;
  std::shared_ptr<Analysis> analysis_;
  Made made_;
};

}  // namespace foxgrid::detail
