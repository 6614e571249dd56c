#include "precond/direct/sparse_factor.hpp"

#include "kernels/direct/pivoting.hpp"
#include "precond/direct/pivot_correction.hpp"
#include "precond/direct/stability.hpp"

namespace foxgrid::detail {
namespace {

// A factor in the precision F, for vectors in T.
template <class T, class F>
class FactorSolves final : public Preconditioner<T> {
 public:
  FactorSolves(Runtime& runtime, Leaves leaves, TriangularSolves<F> solves,
               std::optional<PivotCorrection<F>> correction)
      : runtime_(runtime),
        leaves_(leaves),
        solves_(std::move(solves)),
        correction_(std::move(correction)) {}

  void reserve(std::int64_t columns) override {
    solves_.reserve(columns);
    if (correction_) correction_->reserve(columns);
    if constexpr (!std::is_same_v<T, F>) rounded_ = {runtime_, leaves_, columns};
  }

  // An idle column of z is scratch to every method.
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    VectorKernels<T>& vectors = vector_kernels<T>(runtime_);
    if (vectors.has_stopped(active)) return;
    if constexpr (std::is_same_v<T, F>) {
      if (correction_) return correction_->solve(solves_, r, z, on);
      solves_.solve(r, z, on);
    } else {
      vectors.to_float(leaves_, r, rounded_.view(), active, on);
      solves_.solve(rounded_.view(), rounded_.view(), on);
      vectors.from_float(leaves_, rounded_.view(), z, active, on);
    }
  }

 private:
  Runtime& runtime_;
  Leaves leaves_;
  TriangularSolves<F> solves_;
  std::optional<PivotCorrection<F>> correction_;  // only in the precision T
  Vector<F> rounded_;
};

}  // namespace

template <class T>
void SparseFactor<T>::setup(const ScaledMatrix<T>& a) {
  const auto accept = [&](Made made, bool is_good) {
    if (is_good) made_ = std::move(made);
    return is_good;
  };
  if (gains_from_single_precision(a)) {
    // Smaller pivots have lost so many digits that CG would take long to win them back.
    constexpr double least_single_pivot = 0x1p-12;
    Made made = make<float>(a, Pivoting::none);
    const bool is_good = !made.pivots.negative_row && made.pivots.least >= least_single_pivot;
    if (accept(std::move(made), is_good)) return;
  }
  const bool was_indefinite = made_.solves && made_.pivots.negative > 0;
  if (use_ != FactorUse::any_matrix || (a.may_be_definite() && !was_indefinite)) {
    Made made = make<T>(a, Pivoting::none);
    const bool is_definite = !made.pivots.negative_row && made.pivots.least > lost_pivot<T>;
    if (accept(std::move(made), is_definite || use_ != FactorUse::any_matrix)) return;
  }
  made_ = make_with_pivoting(a);
}

// Neither preparation is always the stable one.
template <class T>
auto SparseFactor<T>::make_with_pivoting(const ScaledMatrix<T>& a) -> Made {
  const Pivoting pivoting = a.symmetric ? Pivoting::symmetric : Pivoting::general;
  const Preparation likely =
      likely_preparation(a.runtime().comm(), a.entries.sparse_rows(), pivoting);
  Made first = make<T>(a, pivoting, likely);
  if (first.backward_error <= std::sqrt(std::numeric_limits<T>::epsilon())) return first;
  Made second = make<T>(
      a, pivoting, likely == Preparation::matching ? Preparation::diagonal : Preparation::matching);
  return second.backward_error < first.backward_error ? std::move(second) : std::move(first);
}

// It halves the operations' time, and costs some more passes over the factor.
template <class T>
bool SparseFactor<T>::gains_from_single_precision(const ScaledMatrix<T>& a) {
  constexpr double least_operations_per_entry = 1000;
  const bool has_rotations = a.block == 6;  // as shells do, which are too ill-conditioned
  const bool has_failed = made_.solves && !made_.is_single;
  if (use_ != FactorUse::under_cg || std::is_same_v<T, float> || has_failed || has_rotations)
    return false;
  const bool has_penalties = a.runtime().comm().any(!a.weights.empty());
  if (has_penalties) return false;
  if (!analysis_)
    analysis_ = std::make_shared<Analysis>(a.runtime(), a.entries.sparse_rows(), a.block);
  const FactorCounts counts = analysis_->plan(Pivoting::none, sizeof(float))->tree->counts;
  return counts.operations > least_operations_per_entry * counts.entries;
}

template <class T>
template <class F>
auto SparseFactor<T>::make(const ScaledMatrix<T>& a, Pivoting pivoting, Preparation how) -> Made {
  Runtime& runtime = a.runtime();
  const RowMatrix<T>& rows = a.entries.sparse_rows();
  const Equilibration scaling = equilibrate(runtime, rows, a.factor, pivoting, how);
  if (!analysis_ || analysis_->hints() != scaling.hints)
    analysis_ = std::make_shared<Analysis>(runtime, rows, a.block, scaling.hints);
  const std::shared_ptr<const FactorPlan> plan = analysis_->plan(pivoting, sizeof(F));
  FactorValues<F> values = factorize<F>(runtime, *plan, rows, a.factor, scaling, pivoting);
  Made made{nullptr, pivoting, summarize_pivots(runtime, *plan, values, scaling.hints, pivoting)};
  made.entries = static_cast<std::int64_t>(
      factor_entries(plan->tree->counts, rows.partition.total(), pivoting));
  made.is_single = std::is_same_v<F, float>;

  TriangularSolves<F> solves(runtime, plan, std::move(values), scaling, rows.partition);
  std::optional<PivotCorrection<F>> correction;
  const std::int64_t replaced = std::ssize(made.pivots.replaced);
  if (replaced > 0 && replaced <= most_corrected_pivots)
    correction.emplace(runtime, solves, rows.partition, scaling, pivoting, made.pivots);
  made.solves = std::make_unique<FactorSolves<T, F>>(
      runtime, leaves_of(rows.partition, runtime.comm().rank()), std::move(solves),
      std::move(correction));
  if (pivoting != Pivoting::none)
    made.backward_error = backward_error_of(*made.solves, runtime, rows, a.factor, scaling);
  return made;
}

template <class T>
void SparseFactor<T>::describe(SolverSetup& setup) const {
  FactorSummary& factor = setup.factor.emplace();
  factor.nonzeros = made_.entries;
  factor.is_single_precision = made_.is_single;
  const bool is_corrected = std::ssize(made_.pivots.replaced) <= most_corrected_pivots;
  if (made_.pivoting != Pivoting::general && is_corrected)
    factor.negative_pivots = made_.pivots.negative;
  factor.null_pivots = made_.pivots.null;
}

template <class T>
Breakdown SparseFactor<T>::breakdown() const {
  return {.negative_pivot = made_.pivots.negative_row,
          .null_pivot = made_.pivots.null_row,
          .is_unstable = made_.backward_error > small_pivot<T>};
}

template class SparseFactor<float>;
template class SparseFactor<double>;

}  // namespace foxgrid::detail
