#include "krylov/state.hpp"

namespace foxgrid::detail {

template <class T>
State<T>::State(const LinearSystem<T>& of, std::int64_t columns, Load load)
    : runtime(of.a.runtime()),
      system(of),
      b(of.a.make_vector(load == Load::kept ? columns : 0)),
      x(runtime, of.a.leaves(), columns, wider(of.a.margins(), of.given().margins())),
      r(of.a.make_vector(columns)),
      q(of.a.make_vector(columns)),
      best(of.a.make_vector(b.columns())),
      norms(zeroed<ExactSum>(runtime.device(), 2 * columns, runtime.compute())),
      iterations(uploaded(runtime.device(), std::vector<Iteration>(columns), runtime.compute())),
      sums_(runtime.device(), most_step_sums * columns) {
  of.a.reserve(columns);
  if (&of.given() != &of.a) of.given().reserve(columns);
  of.m.reserve(columns);
}

template <class T>
SystemView<T> State<T>::view() {
  return {system.a.leaves(), system.diagonals, b.view(),     x.view(),         r.view(),
          q.view(),          best.view(),      norms.span(), iterations.span()};
}

template <class T>
StepView<T> State<T>::step_view(const Recurrence& recurrence,
                                std::initializer_list<MatrixView<T>> more) {
  const std::optional<DeviceSpan<const T>> diagonal = system.m.as_diagonal();
  StepView<T> all{system.a.leaves(),
                  recurrence,
                  {x.view(), r.view(), q.view(), best.view()},
                  diagonal.has_value(),
                  diagonal.value_or(DeviceSpan<const T>()),
                  system.diagonals.weights,
                  system.equilibration};
  std::copy(more.begin(), more.end(), all.vectors + common::best + 1);
  return all;
}

template <class T>
std::vector<std::array<double, most_step_sums>> State<T>::measure(const RowStep& step,
                                                                  StepView<T> with,
                                                                  DeviceSpan<const T> diagonal) {
  const int count = std::visit([]<class Kind>(Kind) { return Kind::sums; }, step);
  with.recurrence.sums = empty_sums(count);
  with.diagonal = diagonal;
  with.equilibration = with.weights;
  method_kernels<T>(runtime).run(step, with, runtime.compute());
  std::vector<std::array<double, most_step_sums>> values(columns());
  if (count == 0) return values;
  const std::vector<ExactSum> sums = totals(with.recurrence.sums);
  for (std::size_t s = 0; s < sums.size(); ++s) values[s / count][s % count] = sums[s].value();
  return values;
}

template <class T>
void State<T>::keep_best(Stream& on) {
  method_kernels<T>(runtime).run(common::KeepBest(), common_view(), on);
}

template <class T>
std::vector<ResidualNorms> State<T>::true_residual() {
  if (system.identity_rows.with_columns != nullptr)
    measure(common::SolveIdentityRows(), common_view(), system.identity_rows.diagonal);
  system.given().multiply_compensated(x.view(), q.view(), r.view(), runtime.compute());
  return subtract_from_b();
}

template <class T>
std::vector<ResidualNorms> State<T>::residual_of_zero() {
  for (std::int64_t c = 0; c < columns(); ++c) {
    q.clear(c);
    r.clear(c);
  }
  return subtract_from_b();
}

template <class T>
std::vector<ResidualNorms> State<T>::subtract_from_b() {
  const DeviceSpan<ExactSum> own = empty_sums(true_residual_sums);
  vector_kernels<T>(runtime).true_residual(
      {system.a.leaves(), system.diagonals, b.view(), q.view(), r.view()}, own, runtime.compute());
  const std::vector<ExactSum> sums = totals(own);
  std::vector<ResidualNorms> result;
  for (std::size_t s = 0; s < sums.size(); s += true_residual_sums)
    result.push_back(
        {sums[s].value(), sums[s + 1].value(), sums[s + 2].value(), sums[s + 3].value()});
  if (!system.is_unevenly_scaled) return result;
  const auto more = measure(common::EquilibratedNorms(), common_view(), system.equilibration);
  for (std::size_t c = 0; c < result.size(); ++c) {
    result[c].equilibrated_rr = more[c][0];
    result[c].xx = more[c][1];
  }
  return result;
}

template <class T>
DeviceSpan<ExactSum> State<T>::empty_sums(int per_column) {
  const DeviceSpan<ExactSum> sums = sums_.span().subspan(0, per_column * columns());
  runtime.device().zero(sums.data(), sums.bytes(), runtime.compute());
  return sums;
}

template <class T>
std::vector<ExactSum> State<T>::totals(DeviceSpan<ExactSum> sums) {
  runtime.transport().allreduce(sums, runtime.compute());
  return downloaded(runtime.device(), sums, runtime.compute());
}

template struct State<float>;
template struct State<double>;

}  // namespace foxgrid::detail
