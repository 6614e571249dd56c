#include "krylov/state.hpp"

namespace foxgrid::detail {

template <class T>
State<T>::State(const LinearSystem<T>& of, std::int64_t columns, Load load)
    : runtime(of.a.runtime()),
      system(of),
      b(of.a.make_vector(load == Load::kept ? columns : 0)),
      x(of.a.make_operand(columns)),
      r(of.a.make_vector(columns)),
      q(of.a.make_vector(columns)),
      norms(zeroed<ExactSum>(runtime.device(), 2 * columns, runtime.compute())),
      iterations(uploaded(runtime.device(), std::vector<Iteration>(columns), runtime.compute())),
      true_sums_(runtime.device(), true_residual_sums * columns) {
  of.a.reserve(columns);
  of.m.reserve(columns);
}

template <class T>
SystemView<T> State<T>::view() {
  return {system.a.leaves(), system.diagonals, b.view(),     x.view(),
          r.view(),          q.view(),         norms.span(), iterations.span()};
}

template <class T>
std::vector<ResidualNorms> State<T>::true_residual() {
  system.a.multiply_compensated(x.view(), q.view(), r.view(), runtime.compute());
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
  Stream& on = runtime.compute();
  const DeviceSpan<ExactSum> sums = true_sums_.span();
  runtime.device().zero(sums.data(), sums.bytes(), on);
  vector_kernels<T>(runtime).true_residual(
      {system.a.leaves(), system.diagonals, b.view(), q.view(), r.view()}, sums, on);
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
