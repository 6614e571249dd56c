#pragma once

#include <algorithm>
#include <cmath>

#include "krylov/driver.hpp"
#include "linalg/column_scaler.hpp"

namespace foxgrid::detail {

// Collective. |x'Ax| / x'x of each column, for an A whose typical diagonal entry is near 1. It
// overwrites r and q.
template <class T>
std::vector<double> rayleigh_quotients(State<T>& state) {
  Runtime& runtime = state.runtime;
  Stream& on = runtime.compute();
  VectorKernels<T>& kernels = vector_kernels<T>(runtime);
  const Leaves leaves = state.x.leaves();
  ColumnScaler<T> scaler(runtime, state.columns());
  Buffer<ExactSum> sums;
  agree(runtime.comm(),
        [&] { sums = zeroed<ExactSum>(runtime.device(), 2 * state.columns(), on); });

  // Such an x can be huge, so both vectors are brought near 1 before they are squared.
  std::vector<int> exponents;
  for (const T largest : scaler.largest(state.x))
    exponents.push_back(std::isnormal(largest) ? -std::ilogb(largest) : 0);
  Vector<T>& x = state.r;
  Vector<T>& ax = state.q;
  kernels.axpy({.leaves = leaves, .y = x.view(), .x = state.x.view()}, on);
  state.system.a.multiply(state.x.view(), ax.view(), {}, on);
  scaler.scale(x, exponents);
  scaler.scale(ax, exponents);
  kernels.add_dots(
      {leaves, state.columns(), {{x.view(), ax.view()}, {x.view(), x.view()}}, sums.span()}, on);
  runtime.transport().allreduce(sums.span(), on);
  const std::vector<ExactSum> dots = downloaded(runtime.device(), sums.span(), on);
  std::vector<double> quotients;
  for (std::size_t s = 0; s < dots.size(); s += 2)
    quotients.push_back(std::abs(dots[s].value()) / dots[s + 1].value());
  return quotients;
}

// Collective. A load that is out of balance on a free body leaves CG with a large residual. Then
// its coefficients or x itself show an eigenvalue that cannot be told from zero, or it stagnates
// there because the preconditioner ignores that motion. Single precision cannot tell.
template <class T>
void mark_unconstrained(State<T>& state, const MethodTraits& method,
                        std::vector<ColumnResult>& results) {
  const auto is_suspect = [](const SolveResult& result) {
    return result.status >= Status::max_iterations && result.status != Status::interrupted &&
           !(result.relative_residual <= 1e-3);
  };
  if (std::is_same_v<T, float> || !method.takes_preconditioner ||
      std::none_of(results.begin(), results.end(), is_suspect)) {
    return;
  }
  const std::vector<double> quotients = rayleigh_quotients(state);
  for (std::size_t c = 0; c < results.size(); ++c) {
    SolveResult& result = results[c];
    result.unconstrained = is_suspect(result) && (result.condition > 1e13 || quotients[c] < 1e-13 ||
                                                  result.status == Status::stagnated);
  }
}

// A solve that fails with a null pivot in its factor has a load that is out of balance. Only
// `direct` has a status for that.
inline void blame_factor(const Breakdown& found, Method method,
                         std::vector<ColumnResult>& results) {
  for (SolveResult& result : results) {
    if (result.status != Status::stagnated && result.status < Status::diverged) continue;
    if (found.is_unstable) {
      result.status = Status::breakdown;
      result.message = fmt::format(
          "no solution was found, since the factorization is unstable: the matrix is singular, or "
          "needs pivots from far off its diagonal; the relative residual is {:.2e}",
          result.relative_residual);
    }
    if (found.is_unstable || !found.null_pivot) continue;
    const std::string cause = fmt::format("the pivot of unknown {} is null", *found.null_pivot + 1);
    if (method != Method::direct) {
      result.message += "; " + cause;
      continue;
    }
    result.status = Status::singular;
    result.message = fmt::format(
        "no solution was found, since the matrix is singular or nearly so: {}; the relative "
        "residual is {:.2e}",
        cause, result.relative_residual);
  }
}

}  // namespace foxgrid::detail
