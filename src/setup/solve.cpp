#include "setup/solve.hpp"

#include <algorithm>
#include <cmath>

#include "setup/singularity.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
bool all_finite(const std::vector<T>& magnitudes) {
  return std::all_of(magnitudes.begin(), magnitudes.end(),
                     [](T value) { return std::isfinite(value); });
}

// Collective. Moves a caller's vector to the solver's rows, and returns its columns' largest
// magnitudes. It refuses NaN and Inf.
template <class T>
std::vector<T> take_finite(CallerLayout<T>& layout, CallerArray<const T> given,
                           std::string_view what, Vector<T>& to, ColumnScaler<T>& scaler,
                           DeviceSpan<const T> weights = {}) {
  layout.take(given, to);
  std::vector<T> largest = scaler.largest(to, weights);
  if (!all_finite(largest)) layout.require_finite(given, what);
  return largest;
}

// Collective. The same, with zeros at the supports.
template <class T>
std::vector<T> take_free(const System<T>& system, CallerLayout<T>& layout,
                         CallerArray<const T> given, std::string_view what, Vector<T>& to,
                         ColumnScaler<T>& scaler) {
  std::vector<T> largest = take_finite(layout, given, what, to, scaler);
  if (system.supports() == nullptr) return largest;
  system.supports()->clear(to);
  return scaler.largest(to);
}

// sign * exponent + offset, for each.
std::vector<int> shifted(std::vector<int> exponents, int sign, int offset) {
  for (int& exponent : exponents) exponent = sign * exponent + offset;
  return exponents;
}

// Refuses to spoil a result by scaling it back.
template <class T>
void require_in_range(T largest, int exponent, std::string_view what) {
  const T restored = std::ldexp(largest, exponent);
  if (largest > 0 && !std::isnormal(restored)) {
    throw refusal("{} is too {} for {}; change the units", what,
                  std::isfinite(restored) ? "small" : "large", precision_name<T>);
  }
}

SolveResult combine(const std::vector<ColumnResult>& results) {
  const auto worst = std::max_element(results.begin(), results.end(),
                                      [](auto& a, auto& b) { return a.status < b.status; });
  SolveResult all = static_cast<const SolveResult&>(*worst);
  if (results.size() > 1 && !all.message.empty()) {
    all.message = fmt::format("load case {}: {}", worst - results.begin() + 1, all.message);
  }
  for (const SolveResult& one : results) {
    all.iterations = std::max(all.iterations, one.iterations);
    all.condition = std::max(all.condition, one.condition);
    all.seconds = std::max(all.seconds, one.seconds);
    all.relative_residual = std::max(all.relative_residual, one.relative_residual);
    all.backward_error = std::max(all.backward_error, one.backward_error);
    if (all.warning.empty()) all.warning = one.warning;
  }
  return all;
}

}  // namespace

template <class T>
void SystemSolver<T>::require_memory(std::int64_t columns, std::int64_t vectors) const {
  const double rows = static_cast<double>(system_.equations().a.leaves().padded_rows) * sizeof(T);
  runtime_.require_device_memory(
      rows * static_cast<double>(columns) * static_cast<double>(vectors + 2),  // and the caller's
      fmt::format("a solve with {} load cases", columns));
}

template <class T>
auto SystemSolver<T>::take_kept(std::int64_t columns) -> std::unique_ptr<Kept> {
  const std::shared_ptr<CallerLayout<T>>& layout = system_.layouts().latest_input();
  if (kept_ && kept_->generation == system_.generation() && kept_->layout == layout &&
      kept_->workspace.state().columns() == columns) {
    return std::move(kept_);
  }
  kept_.reset();
  const LinearSystem<T> equations = system_.equations();
  const SolverOptions& options = system_.setup().options;
  const bool is_diagonal = equations.m.as_diagonal().has_value();
  require_memory(columns, 5 + method_traits(options.method).vectors +
                              (equations.vendor != nullptr ? 1 : 0) + (is_diagonal ? 0 : 3) +
                              basis_length(options, system_.setup().rows) * (is_diagonal ? 1 : 2));
  return std::unique_ptr<Kept>(
      new Kept{{equations, options, columns}, system_.generation(), layout});
}

template <class T>
SolveResult SystemSolver<T>::solve(CallerArray<const T> b, CallerArray<T> x, std::int64_t columns,
                                   const Monitor& monitor, const CheckpointOptions& checkpoints,
                                   CheckpointStore* store) {
  CallerLayout<T>& of_b = *system_.layouts().input(b.values.size(), columns, "the right-hand side");
  CallerLayout<T>& of_x = *system_.layouts().output(x.values.size(), columns, "the guess");
  const Supports<T>* supports = system_.supports();
  const SolverOptions& options = system_.setup().options;
  // An old preconditioner is only risked where the solve could go on with a new one.
  const bool may_rebuild =
      store == nullptr && 2 * system_.patience().value_or(0) < options.max_iterations.value_or(0);
  if (!may_rebuild) system_.renew_preconditioner(Reuse::refresh);
  if (store != nullptr && checkpoints.resume) catch_up_with(*store, system_);
  system_.settle_order_of_version_1(false);
  std::unique_ptr<Kept> kept = take_kept(columns);
  State<T>* state = &kept->workspace.state();

  const DeviceSpan<const T> weights = state->system.diagonals.weights;
  std::vector<T> largest =
      take_finite(of_b, b, "the right-hand side", state->b, kept->scaler(), weights);
  if (supports != nullptr) {
    supports->reduce_load(state->b);
    largest = kept->scaler().largest(state->b, weights);
    if (!all_finite(largest))
      throw refusal("the supports' values times the matrix are too large for {}",
                    precision_name<T>);
  }
  const std::vector<int> b_exponents = kept->scaler().normalize(state->b, largest);
  if (system_.is_negated()) kept->scaler().negate(state->b);
  const std::vector<int> x_exponents = shifted(b_exponents, 1, -system_.exponent());
  std::vector<double> atol;
  atol.reserve(columns);
  for (const int exponent : b_exponents) atol.push_back(std::ldexp(options.atol, exponent));
  std::optional<Checkpoint<T>> checkpoint;
  if (store != nullptr)
    checkpoint.emplace(*store, checkpoints, system_, kept->workspace, x_exponents);

  largest =
      take_free<T>(system_, of_x, {x.values, x.on_gpu}, "the guess", state->x, kept->scaler());
  Run run{system_.criteria(kept->workspace.method()), atol, monitor};
  run.has_guess = *std::max_element(largest.begin(), largest.end()) > 0;
  if (run.has_guess) kept->scaler().scale(state->x, x_exponents);
  if (checkpoint) checkpoint->attach_to(run);

  // An old preconditioner is renewed first.
  const bool may_change = !system_.patience();
  if (may_change) ask_for_trials(run);

  std::vector<ColumnResult> results = iterate(kept, run, may_rebuild);
  while (may_change && changes_over(kept, results, run)) {
    const double seconds = combine(results).seconds;
    if (checkpoint) checkpoint->follow(kept->workspace);
    results = iterate(kept, run, false);
    for (ColumnResult& result : results) result.seconds += seconds;
  }
  if (!may_change &&
      std::any_of(results.begin(), results.end(), std::mem_fn(&ColumnResult::may_be_cured))) {
    // That may be the old preconditioner's doing, and has spoiled x.
    kept.reset();
    system_.renew_preconditioner(Reuse::rebuild);
    return solve(b, x, columns, monitor, checkpoints, store);
  }

  state = &kept->workspace.state();
  blame_factor(run.criteria, options.method, results);
  largest = kept->scaler().largest(state->x);
  for (std::int64_t c = 0; c < columns; ++c) {
    if (results[c].status < Status::diverged && !options.iterations)
      require_in_range(largest[c], -x_exponents[c], "the solution");
  }
  kept->scaler().scale(state->x, shifted(x_exponents, -1, 0));
  if (supports != nullptr) supports->impose(state->x);
  of_x.hand_back(state->x, x);

  SolveResult result = combine(results);
  if (checkpoint) checkpoint->describe(result);
  if (system_.is_triangular()) {
    result.warning =
        "the matrix holds only one triangle, and was solved as it is; if it is half of a symmetric "
        "one, add --symmetric";
  }
  if (result.status <= Status::ok || (result.status == Status::interrupted && all_finite(largest)))
    kept_ = std::move(kept);
  return result;
}

template <class T>
void SystemSolver<T>::carry_over(std::unique_ptr<Kept>& kept) {
  const std::int64_t columns = kept->workspace.state().columns();
  const std::unique_ptr<Kept> old = std::exchange(kept, take_kept(columns));
  const State<T>& from = old->workspace.state();
  const State<T>& to = kept->workspace.state();
  for (const auto member : {&State<T>::b, &State<T>::x}) {
    vector_kernels<T>(runtime_).axpy(
        {.leaves = to.b.leaves(), .y = (to.*member).view(), .x = (from.*member).view()},
        runtime_.compute());
  }
}

template <class T>
void SystemSolver<T>::ask_for_trials(Run& run) {
  run.should_give_up = nullptr;
  if (system_.may_change_over())
    run.should_give_up = [this](double iterations) {
      return system_.should_change_over(iterations);
    };
}

// The columns that failed start again from zero. Those that converged stay as they are.
template <class T>
bool SystemSolver<T>::changes_over(std::unique_ptr<Kept>& kept, std::vector<ColumnResult>& results,
                                   Run& run) {
  const auto failed =
      std::find_if(results.begin(), results.end(), std::mem_fn(&ColumnResult::may_be_cured));
  if (failed == results.end()) return false;
  const auto stopped = std::find_if(results.begin(), results.end(), [](const SolveResult& result) {
    return result.status == Status::interrupted;
  });
  if (stopped != results.end()) {
    for (ColumnResult& result : results) {
      if (result.gave_up ||
          (result.may_be_cured && system_.requested_method() == Method::automatic))
        result = *stopped;
    }
    return false;
  }
  if (!system_.change_after(*failed)) return false;
  carry_over(kept);
  run.done.clear();
  for (std::int64_t c = 0; c < std::ssize(results); ++c) {
    if (results[c].may_be_cured) kept->workspace.state().x.clear(c);
    run.done.push_back(results[c].iterations);
  }
  run.criteria = system_.criteria(kept->workspace.method());
  run.has_guess = true;
  run.load = nullptr;
  ask_for_trials(run);
  return true;
}

// A preconditioner that an update has kept gets only so many iterations. Then the solve goes on
// from where it is with a new one.
template <class T>
std::vector<ColumnResult> SystemSolver<T>::iterate(std::unique_ptr<Kept>& kept, Run& run,
                                                   bool may_rebuild) {
  const std::int64_t limit = run.criteria.limit;
  if (may_rebuild) run.criteria.limit = system_.patience().value_or(limit);
  std::vector<ColumnResult> results = drive(kept->workspace, run);
  const SolveResult so_far = combine(results);
  if (run.criteria.limit < limit && so_far.iterations == run.criteria.limit &&
      (so_far.status == Status::max_iterations || so_far.status == Status::stagnated)) {
    system_.renew_preconditioner(Reuse::rebuild);
    carry_over(kept);
    run.criteria = system_.criteria(kept->workspace.method());
    run.has_guess = true;
    for (const ColumnResult& result : results) run.done.push_back(result.iterations);
    results = drive(kept->workspace, run);
    for (ColumnResult& result : results) result.seconds += so_far.seconds;
  }

  const auto slowest = std::max_element(
      results.begin(), results.end(), [](auto& a, auto& b) { return a.iterations < b.iterations; });
  const std::int64_t before = run.done.empty() ? 0 : run.done[slowest - results.begin()];
  system_.reuse_policy().record_solve(slowest->iterations - before, slowest->first_residual,
                                      slowest->relative_residual);
  return results;
}

template <class T>
void SystemSolver<T>::precondition(CallerArray<const T> r, CallerArray<T> z, std::int64_t columns) {
  CallerLayout<T>& of_r = *system_.layouts().input(r.values.size(), columns, "r");
  CallerLayout<T>& of_z = *system_.layouts().output(z.values.size(), columns, "z");
  system_.settle_order_of_version_1(false);
  system_.renew_preconditioner(Reuse::refresh);  // no iterations will show how old it is
  std::unique_ptr<Kept> kept = take_kept(columns);
  State<T>& state = kept->workspace.state();
  const Criteria criteria = system_.criteria(kept->workspace.method());
  if (criteria.negative_row || criteria.breakdown.is_fatal())
    throw refusal("there is no preconditioner, since the matrix is not positive definite");

  const std::vector<int> exponents =
      kept->scaler().normalize(state.r, take_free(system_, of_r, r, "r", state.r, kept->scaler()));
  Vector<T>& result = state.q;
  state.system.m.apply(state.r.view(), result.view(), {}, runtime_.compute());
  if (system_.supports() != nullptr) system_.supports()->clear(result);
  const bool is_finite = all_finite(kept->scaler().largest(result));
  const bool is_identity = system_.setup().options.preconditioner == PreconditionerKind::none &&
                           method_traits(system_.setup().options.method).takes_preconditioner;
  kept->scaler().scale(result,
                       shifted(exponents, -1, is_identity ? 0 : system_.preconditioner_exponent()));
  if (system_.is_preconditioner_negated() && !is_identity) kept->scaler().negate(result);
  of_z.hand_back(result, z);
  if (is_finite) kept_ = std::move(kept);
}

template <class T>
void SystemSolver<T>::multiply(std::span<const T> x, std::span<T> y, std::int64_t columns) {
  CallerLayout<T>& of_x = *system_.layouts().input(x.size(), columns, "x");
  CallerLayout<T>& of_y = *system_.layouts().output(y.size(), columns, "y");
  std::unique_ptr<Kept> kept = take_kept(columns);
  State<T>& state = kept->workspace.state();
  const std::vector<int> exponents =
      shifted(kept->scaler().normalize(
                  state.x, take_free<T>(system_, of_x, {x}, "x", state.x, kept->scaler())),
              -1, -system_.exponent());
  if (system_.is_negated()) kept->scaler().negate(state.x);
  std::vector<std::vector<double>> by_supports;
  if (const Supports<T>* supports = system_.supports()) {
    const ScatterPlan to_x = of_x.plan_from(system_.order().given());
    const ScatterPlan to_y = of_y.plan_from(system_.order().given());
    for (std::int64_t c = 0; c < columns; ++c) {
      const auto column = x.subspan(c * of_x.local_rows(), of_x.local_rows());
      by_supports.push_back(to_y.forward<double>(supports->removed_product(to_x.backward(column))));
    }
  }

  state.system.given().multiply_compensated(state.x.view(), state.q.view(), state.r.view(),
                                            runtime_.compute());
  const std::vector<T> largest = kept->scaler().largest(state.q);
  for (std::int64_t c = 0; c < columns; ++c)
    require_in_range(largest[c], exponents[c], "the product of the matrix and x");
  kept->scaler().scale(state.q, exponents);
  of_y.hand_back(state.q, {y});
  auto value = y.begin();
  for (const std::vector<double>& column : by_supports) {
    for (const double term : column) *value = static_cast<T>(*value + term), ++value;
  }
  if (all_finite(largest)) kept_ = std::move(kept);
}

template <class T>
std::vector<double> SystemSolver<T>::reactions(std::span<const T> b, std::span<const T> x,
                                               std::int64_t columns) {
  std::vector<double> forces;
  if (system_.supports() == nullptr) return forces;
  CallerLayout<T>& of_b = *system_.layouts().input(b.size(), columns, "the right-hand side");
  CallerLayout<T>& of_x = *system_.layouts().output(x.size(), columns, "x");
  of_b.require_finite({b}, "the right-hand side");
  of_x.require_finite({x}, "x");
  const ScatterPlan to_b = of_b.plan_from(system_.order().given());
  const ScatterPlan to_x = of_x.plan_from(system_.order().given());
  for (std::int64_t c = 0; c < columns; ++c) {
    const std::vector<T> load = to_b.backward(b.subspan(c * of_b.local_rows(), of_b.local_rows()));
    const std::vector<T> solution =
        to_x.backward(x.subspan(c * of_x.local_rows(), of_x.local_rows()));
    const std::vector<double> of_column = system_.supports()->reactions(load, solution);
    forces.insert(forces.end(), of_column.begin(), of_column.end());
  }
  return forces;
}

template class SystemSolver<float>;
template class SystemSolver<double>;

}  // namespace foxgrid::detail
