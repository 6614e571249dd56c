#include "solvers/state.hpp"

namespace foxgrid::detail {

template <class T>
State<T>::State(const System<T>& of, std::int64_t columns)
    : system(of),
      b(of.runtime, of.leaves, columns),
      x(of.runtime, of.leaves, columns, of.a->margins()),
      r(of.runtime, of.leaves, columns),
      q(of.runtime, of.leaves, columns),
      norms(zeroed<ExactSum>(of.runtime.device(), 2 * columns, of.runtime.compute())),
      iterations(of.runtime.device(), columns),
      true_sums_(of.runtime.device(), true_residual_sums * columns) {
  of.a->reserve(columns);
}

template <class T>
void State<T>::clear() {
  for (Vectors<T>* vectors : {&b, &x, &r, &q}) vectors->clear();
  if (spare_) spare_->clear();
  system.runtime.device().zero(norms.span().data(), norms.span().bytes(), system.runtime.compute());
  system.a->reserve(iterations.size());
}

template <class T>
Vectors<T>& State<T>::spare() {
  if (!spare_)
    spare_.emplace(system.runtime, system.leaves, iterations.size(), system.a->margins());
  return *spare_;
}

template <class T>
SystemView<T> State<T>::view() {
  return {system.leaves, system.diagonals(), b.view(),     x.view(),
          r.view(),      q.view(),           norms.span(), iterations.span()};
}

template <class T>
void State<T>::multiply() {
  system.a->apply(
      x.view(),
      {.fusion = Fusion::compensated, .leaves = system.leaves, .y = q.view(), .error = r.view()},
      system.runtime.compute());
}

template <class T>
std::vector<ResidualNorms> State<T>::true_residual() {
  multiply();
  return subtract_from_b();
}

template <class T>
std::vector<ResidualNorms> State<T>::residual_of_zero() {
  for (std::int64_t c = 0; c < iterations.size(); ++c) {
    q.clear(c);
    r.clear(c);
  }
  return subtract_from_b();
}

template <class T>
std::vector<ResidualNorms> State<T>::subtract_from_b() {
  Runtime& runtime = system.runtime;
  Stream& on = runtime.compute();
  const DeviceSpan<ExactSum> sums = true_sums_.span();
  runtime.device().zero(sums.data(), sums.bytes(), on);
  runtime.device().kernels<T>().vector->true_residual(view(), sums, on);
  runtime.transport().allreduce(sums, on);
  const std::vector<ExactSum> totals = downloaded(runtime.device(), sums, on);
  std::vector<ResidualNorms> result;
  for (std::size_t s = 0; s < totals.size(); s += true_residual_sums) {
    result.push_back(
        {totals[s].value(), totals[s + 1].value(), totals[s + 2].value(), totals[s + 3].value()});
  }
  return result;
}

template struct State<float>;
template struct State<double>;

}  // namespace foxgrid::detail
