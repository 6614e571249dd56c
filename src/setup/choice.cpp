#include "setup/choice.hpp"

#include <cmath>
#include <numeric>

#include "krylov/spectrum.hpp"
#include "precond/amg/multigrid.hpp"
#include "precond/block_jacobi.hpp"
#include "precond/direct/dense_cholesky.hpp"
#include "precond/direct/sparse_factor.hpp"
#include "precond/ilu/ilu.hpp"
#include "precond/jacobi.hpp"
#include "precond/sweeps.hpp"
#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

constexpr const char* slow_start =
    "the first iterations were so slow that a factorization costs less";
constexpr const char* slow_without = "the first iterations without it were too slow";
constexpr const char* small_enough = "the matrix is small enough to be factored";

template <class T>
class Choice {
 public:
  using Made = std::unique_ptr<MatrixPreconditioner<T>>;

  Choice(const ScaledMatrix<T>& a, const MatrixProperties<T>& found, bool natural_order,
         ChoiceHistory<T>& history, SolverSetup& setup)
      : a_(a),
        found_(found),
        natural_order_(natural_order),
        history_(history),
        setup_(setup),
        options_(setup.options) {}

  Made make() {
    switch (options_.method) {
      case Method::jacobi:
        return make_jacobi(a_, omega());
      case Method::gauss_seidel:
        return sweeps(1, false);
      case Method::sor:
        return sweeps(omega(), false);
      case Method::cholesky:
        if (a_.entries.is_sparse()) return factor(FactorUse::cholesky);
        return set_up(std::make_unique<DenseCholesky<T>>(a_.runtime()));
      case Method::direct:
        return factor(FactorUse::any_matrix);
      default:
        return options_.preconditioner == PreconditionerKind::automatic ? choose() : named();
    }
  }

 private:
  Made named() {
    const PreconditionerKind kind = options_.preconditioner;
    if (kind == PreconditionerKind::none) return set_up(std::make_unique<NoPreconditioner<T>>());
    // CG will refuse to start, and the others need a positive diagonal.
    if (kind == PreconditionerKind::jacobi || (found_.negative_row && method().needs_definiteness))
      return jacobi();
    if (kind == PreconditionerKind::block_jacobi) return block_jacobi();
    if (options_.method == Method::minres && !found_.has_positive_diagonal) {
      throw refusal(
          "MINRES needs a positive definite preconditioner, and {} of a matrix whose diagonal is "
          "not positive is none; "
          "use --precond jacobi, or --method gmres",
          to_string(kind));
    }
    if (kind == PreconditionerKind::ssor) return sweeps(omega(), true);
    if (kind == PreconditionerKind::ilu) return ilu();
    if (kind == PreconditionerKind::amg) return set_up(multigrid());
    Made made = factor(factor_use());
    if (!made->breakdown().is_fatal() || !history_.may_change_method) return made;
    learn_indefiniteness(Method::gmres);
    return factor(FactorUse::any_matrix);
  }

  // For a matrix that cannot be positive definite.
  Made choose_for_any() {
    const bool needs_definite = options_.method == Method::minres;
    const bool is_small = setup_.rows < least_rows_for_effort;
    std::optional<FactorChoice>& costs = history_.factor;
    if (needs_definite) return because("no other is sure to be positive definite", jacobi());
    if (costs) costs->expect_pivoting(found_.symmetric ? Pivoting::symmetric : Pivoting::general);
    if (history_.lessons.needs_factor && costs && !costs->lacked_memory())
      return chosen_factor(slow_start);
    if (is_small && costs && costs->suits_small_matrix(a_.entries.sparse_rows(), sizeof(T)))
      return chosen_factor(small_enough);
    const bool may_coarsen = !is_small && !found_.symmetric && found_.has_positive_diagonal &&
                             !history_.lessons.needs_gmres;
    if (may_coarsen && (history_.lessons.needs_multigrid || annihilates_constants())) {
      options_.preconditioner = PreconditionerKind::amg;
      return because(history_.lessons.needs_multigrid
                         ? slow_without
                         : "the matrix is large, and most of its rows sum to nearly zero",
                     set_up(multigrid()));
    }
    constexpr double usual_complexity = 1.5;
    if (may_coarsen && costs) history_.spurned_complexity = usual_complexity;
    options_.preconditioner = PreconditionerKind::ilu;
    return because("multigrid is unlikely to repay its set-up", ilu());
  }

  // As diffusion and convection do, unless a short time step's mass outweighs them.
  [[nodiscard]] bool annihilates_constants() const {
    const RowMatrix<T>& rows = a_.entries.sparse_rows();
    std::int64_t count = 0;
    for (std::int32_t row = 0; row < rows.local_rows(); ++row) {
      const double sum = std::accumulate(rows.values.begin() + rows.starts[row],
                                         rows.values.begin() + rows.starts[row + 1], 0.0);
      count += std::abs(sum * a_.factor * a_.inverse_diagonal[row]) < 0.01 ? 1 : 0;
    }
    return 2 * a_.runtime().comm().reduced(count, MPI_SUM) > setup_.rows;
  }

  Made choose() {
    options_.preconditioner = PreconditionerKind::jacobi;
    if (!a_.entries.is_sparse()) return because("the matrix is dense", jacobi());
    if (found_.negative_row && method().needs_definiteness)
      return because("the diagonal is not positive", jacobi());
    if (options_.kernel == Kernel::vendor)
      return because("the vendor kernel has no other", jacobi());
    std::optional<FactorChoice>& costs = history_.factor;
    history_.spurned_complexity = 0;
    if (!found_.may_be_definite() || history_.lessons.is_indefinite || history_.lessons.needs_gmres)
      return choose_for_any();
    const RowPattern& pattern = a_.entries.sparse_rows();
    if (history_.lessons.needs_factor && costs && !costs->lacked_memory())
      return chosen_factor(slow_start);
    if (history_.lessons.needs_multigrid) {
      options_.preconditioner = PreconditionerKind::amg;
      return because(slow_without, history_.spurned_multigrid
                                       ? std::move(history_.spurned_multigrid)
                                       : set_up(multigrid()));
    }
    if (setup_.rows < least_rows_for_effort) {
      if (costs && costs->suits_small_matrix(pattern, sizeof(T)))
        return chosen_factor(small_enough,
                             method().needs_symmetry ? FactorUse::cholesky : FactorUse::any_matrix);
      return because("the matrix is too small to repay multigrid's set-up", jacobi());
    }

    // After so few steps a hard problem shows a ratio of 60 or more, and a mass matrix its own.
    constexpr double easy_ratio = 30;
    const Spectrum ends = spectrum(lanczos_steps);
    if (ends.indefinite) return because("the matrix is not positive definite", jacobi());
    history_.is_well_conditioned = ends.highest <= easy_ratio * ends.lowest;
    if (history_.is_well_conditioned) return because("the matrix is well conditioned", jacobi());

    if (costs && costs->beats_multigrid(sizeof(T)))
      return chosen_factor("its factor has so little fill that it costs less than multigrid");

    // Its set-up is paid for by now, so only a very costly cycle is worth a trial of Jacobi.
    constexpr double most_complexity = 4;
    std::unique_ptr<Multigrid<T>> amg = multigrid();
    amg->setup(a_, ends.highest);
    const Hierarchy<T>& levels = amg->hierarchy();
    if (levels.levels > 1 && !levels.indefinite && levels.complexity <= most_complexity) {
      options_.preconditioner = PreconditionerKind::amg;
      return because("the matrix is large and ill-conditioned, and coarsens well", std::move(amg));
    }
    const bool is_indefinite = levels.indefinite;
    if (costs && levels.levels > 1 && !is_indefinite) {
      history_.spurned_complexity = levels.complexity;
      history_.spurned_multigrid = std::move(amg);
    }
    if (a_.block > 1) options_.preconditioner = PreconditionerKind::block_jacobi;
    return because(is_indefinite ? "multigrid found that the matrix is not positive definite"
                                 : "the matrix does not coarsen well, as multigrid needs",
                   block_jacobi());
  }

  Made chosen_factor(const char* reason, std::optional<FactorUse> use = {}) {
    Made made = factor(use.value_or(factor_use()));
    if (made->breakdown().is_fatal() && history_.may_change_method) {
      learn_indefiniteness(Method::direct);
      options_.preconditioner = PreconditionerKind::none;
      return factor(FactorUse::any_matrix);
    }
    if (made->breakdown().is_fatal()) {
      history_ = {};
      return because("the matrix is not positive definite", jacobi());
    }
    options_.preconditioner = PreconditionerKind::direct;
    return because(reason, std::move(made));
  }

  void learn_indefiniteness(Method next) {
    Lessons& lessons = history_.lessons;
    lessons.is_indefinite = lessons.needs_factor = true;
    setup_.method_reason = lessons.latest = "Cholesky found that the matrix is indefinite";
    options_.method = next;
  }

  Made because(const char* reason, Made chosen) {
    setup_.reason = reason;
    if (history_.factor && history_.factor->lacked_memory())
      setup_.reason += ", and a factor would not fit in memory";
    return chosen;
  }

  // The estimates hold for a positive definite matrix, and any other keeps 1. So does SSOR, for
  // which that is best in an order by colours.
  double omega() {
    if (options_.omega) return *options_.omega;
    const bool is_asked = std::exchange(options_.estimate_omega, false);
    const bool is_sor = options_.method == Method::sor;
    const bool estimates = is_sor || (is_asked && options_.method == Method::jacobi);
    options_.omega = 1;
    if (!estimates || !found_.symmetric || found_.negative_row) return 1;
    const auto steps = static_cast<int>(100 + 10 * std::sqrt(static_cast<double>(setup_.rows)));
    const Spectrum ends = spectrum(is_sor ? steps : 60);
    if (ends.lowest == 0) return 1;
    // Young's optimum, from the radius of Jacobi's iteration; and Jacobi's own, with a margin.
    const double radius = std::clamp(1 - ends.lowest, 0.0, 1 - 1e-7);
    options_.omega =
        is_sor ? 2 / (1 + std::sqrt(1 - radius * radius)) : 2 / (ends.lowest + 1.02 * ends.highest);
    return *options_.omega;
  }

  Spectrum spectrum(int most_steps) const {
    return estimate_spectrum(*a_.on_device, a_.inverse_diagonal, most_steps);
  }

  Made set_up(Made preconditioner) const {
    preconditioner->setup(a_);
    return preconditioner;
  }
  [[nodiscard]] const MethodTraits& method() const { return method_traits(options_.method); }
  Made jacobi() const { return make_jacobi(a_, 1, options_.method == Method::minres); }
  Made ilu() const { return set_up(std::make_unique<Ilu<T>>(may_round())); }
  Made block_jacobi() const {
    return a_.block == 1 ? jacobi()
                         : set_up(std::make_unique<BlockJacobi<T>>(method().needs_symmetry));
  }
  Made sweeps(double factor, bool and_back) const {
    return set_up(make_sweeps<T>({factor, and_back, natural_order_}));
  }
  Made factor(FactorUse use) const {
    return set_up(std::make_unique<SparseFactor<T>>(
        use, history_.factor ? history_.factor->analysis() : nullptr));
  }
  // The recurrences of these two need a preconditioner that is linear to the last digits.
  [[nodiscard]] bool may_round() const {
    return options_.method != Method::pipelined_cg && options_.method != Method::minres;
  }
  [[nodiscard]] FactorUse factor_use() const {
    if (!method().needs_symmetry) return FactorUse::any_matrix;
    // CG would need dozens of iterations to make up for its rounded factor.
    const bool is_delicate = history_.factor && history_.factor->is_nearly_incompressible();
    return may_round() && !is_delicate ? FactorUse::under_cg : FactorUse::cholesky;
  }
  std::unique_ptr<Multigrid<T>> multigrid() const {
    return std::make_unique<Multigrid<T>>(may_round());
  }

  const ScaledMatrix<T>& a_;
  const MatrixProperties<T>& found_;
  bool natural_order_;
  ChoiceHistory<T>& history_;
  SolverSetup& setup_;
  SolverOptions& options_;
};

}  // namespace

template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_preconditioner(const ScaledMatrix<T>& a,
                                                             const MatrixProperties<T>& found,
                                                             bool natural_order,
                                                             ChoiceHistory<T>& history,
                                                             SolverSetup& setup) {
  return Choice<T>(a, found, natural_order, history, setup).make();
}

template std::unique_ptr<MatrixPreconditioner<float>> make_preconditioner(
    const ScaledMatrix<float>&, const MatrixProperties<float>&, bool, ChoiceHistory<float>&,
    SolverSetup&);
template std::unique_ptr<MatrixPreconditioner<double>> make_preconditioner(
    const ScaledMatrix<double>&, const MatrixProperties<double>&, bool, ChoiceHistory<double>&,
    SolverSetup&);

}  // namespace foxgrid::detail
