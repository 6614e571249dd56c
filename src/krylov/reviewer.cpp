#include "krylov/reviewer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace foxgrid::detail {

template <class T>
Reviewer<T>::Reviewer(Workspace<T>& workspace, const Criteria& criteria,
                      std::span<const double> atol, std::vector<Iteration>& iterations)
    : state_(workspace.state()),
      method_(workspace.method()),
      scaler_(workspace.scaler()),
      criteria_(criteria),
      iterations_(iterations),
      b_(state_.residual_of_zero()),
      starts_(b_) {
  if (state_.system.identity_rows.with_columns != nullptr) {
    for (std::int64_t c = 0; c < state_.columns(); ++c) {
      state_.best.copy_column(c, state_.x);
      state_.x.clear(c);
    }
    starts_ = state_.true_residual();
    for (std::int64_t c = 0; c < state_.columns(); ++c) state_.x.copy_column(c, state_.best);
  }
  for (std::size_t c = 0; c < b_.size(); ++c) {
    b_[c].xx = 0;
    columns_.push_back({{criteria, b_[c], starts_[c], atol[c]}});
  }
}

// Where the start is lost in the rounding of a guess's residual, zero is better.
template <class T>
const std::vector<ResidualNorms>& Reviewer<T>::take_guess(bool has_guess) {
  const bool is_needed = has_guess || state_.system.identity_rows.with_columns != nullptr;
  residuals_ = is_needed ? state_.true_residual() : b_;
  bool dropped = false;
  for (std::size_t c = 0; c < b_.size(); ++c) {
    const double epsilon = criteria_.epsilon;
    if (starts_[c].rr > 0 && residuals_[c].rr * epsilon * epsilon <= starts_[c].rr) continue;
    state_.x.clear(static_cast<std::int64_t>(c));
    dropped = is_needed;
  }
  if (dropped) residuals_ = state_.true_residual();
  return residuals_;
}

template <class T>
void Reviewer<T>::begin() {
  judge(false);
}

template <class T>
void Reviewer<T>::review(bool interrupted) {
  method_.finish(state_.runtime.compute());
  if (criteria_.behaviour.minimises_energy) check_diagnoses();
  residuals_ = state_.true_residual();
  judge(interrupted);
}

// CG fails alike on a matrix that is indefinite, on one that is singular, and by rounding. In the
// last case it goes on, from its best iterate if the last one has run away.
template <class T>
void Reviewer<T>::check_diagnoses() {
  const auto is_in = [](Phase phase) {
    return [phase](const Iteration& it) { return it.phase == phase; };
  };
  const bool any_indefinite =
      std::any_of(iterations_.begin(), iterations_.end(), is_in(Phase::indefinite));
  if (!any_indefinite &&
      std::none_of(iterations_.begin(), iterations_.end(), is_in(Phase::diverged)))
    return;
  const std::vector<Proof> by_direction = examine(method_.direction(state_.runtime.compute()));
  const std::vector<Proof> by_x = examine(state_.x.view());
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    Iteration& it = iterations_[c];
    Column& column = columns_[c];
    if (it.phase != Phase::indefinite && it.phase != Phase::diverged) continue;
    column.is_unbalanced = by_direction[c] == Proof::unbalanced || by_x[c] == Proof::unbalanced;
    // Without entries, nothing tells how large rounding is.
    const bool is_sure =
        state_.system.a.has_entries() || column.test.relative(std::sqrt(it.best_rr)) > 1e-4;
    const bool is_indefinite =
        it.phase == Phase::indefinite && by_direction[c] == Proof::indefinite && is_sure;
    if (column.is_unbalanced || is_indefinite) continue;
    if (it.phase == Phase::diverged && it.count <= column.start_count + 1) continue;
    const double last_rr = it.recent[it.count % batch_length].rr;
    if (it.best_count >= 0 &&
        (it.phase == Phase::diverged || (it.best_count > 0 && last_rr > 1e6 * it.best_rr)))
      state_.x.copy_column(static_cast<std::int64_t>(c), state_.best);
    it.phase = Phase::check;
  }
}

template <class T>
void Reviewer<T>::judge(bool interrupted) {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    Iteration& it = iterations_[c];
    Column& column = columns_[c];
    if (column.test.has_ended()) continue;
    column.last_phase = it.phase;
    const double own_rr = it.recent[it.count % batch_length].rr;
    const bool has_better_copy = it.best_count > column.start_count && 8 * it.best_rr < own_rr;
    const bool is_best = column.test.review(it, residuals_[c], interrupted);
    column.start_count = it.count;
    if (column.test.has_ended()) continue;
    if (is_best && !has_better_copy) {
      state_.best.copy_column(static_cast<std::int64_t>(c), state_.x);
      it.best_count = it.count;
      it.best_rr = it.rr_scale > 0 ? it.rr_scale * residuals_[c].equilibrated_rr : residuals_[c].rr;
    }
    // A method that has drifted from the true residual cannot tell which iterate is the best.
    it.keeps_best = criteria_.behaviour.keeps_best && !criteria_.runs_to_limit &&
                    (column.last_phase != Phase::check || residuals_[c].rr <= 4 * own_rr);
  }
}

template <class T>
bool Reviewer<T>::has_failed(std::size_t column) const {
  const Status status = columns_[column].test.status();
  return status >= Status::max_iterations && status != Status::interrupted &&
         columns_[column].last_phase != Phase::given_up;
}

// A load that is out of balance drives x along the free motion, or is left as the residual.
template <class T>
void Reviewer<T>::look_for_free_motions() {
  Stream& on = state_.runtime.compute();
  state_.system.m.apply(state_.r.view(), state_.q.view(), {}, on);
  for (const Vector<T>* candidate : {&state_.q, &state_.x}) {
    const std::vector<Proof> proofs = examine(candidate->view());
    for (std::size_t c = 0; c < columns_.size(); ++c)
      columns_[c].is_unbalanced |= has_failed(c) && proofs[c] == Proof::unbalanced;
  }
}

// The copy takes the place of x on trial. CG's last iterate has the least error, though, even if
// its residual is still above the first.
template <class T>
void Reviewer<T>::return_to_best() {
  const auto exchange = [&](std::int64_t c) {
    state_.q.copy_column(c, state_.x);
    state_.x.copy_column(c, state_.best);
    state_.best.copy_column(c, state_.q);
  };
  std::vector<std::int64_t> tried;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const Column& column = columns_[c];
    const bool is_on_its_way = criteria_.behaviour.minimises_energy && !column.is_unbalanced &&
                               column.test.status() == Status::max_iterations &&
                               iterations_[c].best_count == 0;
    if (!has_failed(c) || iterations_[c].best_count < 0 || is_on_its_way) continue;
    exchange(tried.emplace_back(c));
  }
  const std::vector<ResidualNorms> last = std::exchange(residuals_, state_.true_residual());
  bool is_stale = false;
  for (const std::int64_t c : tried) {
    ConvergenceTest& test = columns_[c].test;
    const double margin = test.status() == Status::max_iterations ? 2 : 1;
    if (margin * test.distance(residuals_[c]) < test.distance(last[c])) {
      test.amend(residuals_[c]);
    } else {
      exchange(c);
      is_stale = true;
    }
  }
  if (is_stale) residuals_ = state_.true_residual();
}

// The copies are made by a method's own estimates, so they may all be worse than the start. Returns
// whether it has changed x.
template <class T>
bool Reviewer<T>::return_to_zero(const std::vector<Accuracy>& accuracies) {
  std::vector<std::size_t> cleared;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    Column& column = columns_[c];
    if (!has_failed(c)) continue;
    column.has_blown_up =
        !accuracies.empty() &&
        criteria_.epsilon * criteria_.least_diagonal * column.test.relative(accuracies[c].x_norm) >
            0.01;
    const bool is_worse = column.test.distance(residuals_[c]) > column.test.distance(starts_[c]);
    if (!is_worse || (criteria_.behaviour.minimises_energy && !column.has_blown_up)) continue;
    state_.x.clear(static_cast<std::int64_t>(cleared.emplace_back(c)));
  }
  if (cleared.empty()) return false;
  residuals_ = state_.true_residual();
  for (const std::size_t c : cleared) columns_[c].test.amend(residuals_[c]);
  return true;
}

template <class T>
std::vector<ColumnResult> Reviewer<T>::results(std::span<const double> conditions) {
  bool any_failed = false;
  for (std::size_t c = 0; c < columns_.size(); ++c) any_failed = any_failed || has_failed(c);
  if (any_failed && criteria_.free_energy > 0) look_for_free_motions();
  if (any_failed) return_to_best();
  std::vector<Accuracy> accuracies = measure_accuracy(state_, scaler_);
  if (return_to_zero(accuracies)) accuracies = measure_accuracy(state_, scaler_);

  std::vector<ColumnResult> all;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const ConvergenceTest& test = columns_[c].test;
    std::optional<Accuracy> accuracy;
    if (!accuracies.empty())
      accuracy = {accuracies[c].backward_error, test.relative(accuracies[c].rounding)};
    all.push_back(
        verdict(criteria_,
                {test.status(), columns_[c].last_phase, iterations_[c].count, test.relative_goal(),
                 test.relative(test.norm()), test.relative(test.equilibrated_norm(residuals_[c])),
                 conditions[c], test.relative_free_load(),
                 columns_[c].is_unbalanced && has_failed(c), columns_[c].has_blown_up, accuracy}));
  }
  return all;
}

template <class T>
void Reviewer<T>::archive_more(Archive& scalars) {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    Column& column = columns_[c];
    Iteration& it = iterations_[c];
    column.test.archive_more(scalars);
    scalars(column.last_phase, column.start_count, column.is_unbalanced, it.best_rr, it.best_count,
            it.keeps_best, it.rr_scale, it.recent[it.count % batch_length].rr);
  }
}

template class Reviewer<float>;
template class Reviewer<double>;

}  // namespace foxgrid::detail
