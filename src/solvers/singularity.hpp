#pragma once

#include <cmath>

#include "solvers/host_vectors.hpp"
#include "solvers/state.hpp"

namespace foxgrid::detail {

// Collective. |x'Ax| / x'x of each column, for an A whose typical diagonal entry is near 1.
template <class T>
std::vector<double> rayleigh_quotients(State<T>& state, HostVectors<T>& x) {
  Runtime& runtime = state.system.runtime;
  const std::int64_t columns = state.iterations.size();
  const DeviceSpan<ExactSum> sums = state.norms.span().subspan(0, columns);
  state.system.a->apply(
      state.x.view(),
      {.leaves = state.system.leaves, .y = state.q.view(), .other = state.x.view(), .sums = sums},
      runtime.compute());
  runtime.transport().allreduce(sums, runtime.compute());
  std::vector<double> quotients;
  for (const ExactSum& energy : downloaded(runtime.device(), sums, runtime.compute())) {
    const std::int64_t c = std::ssize(quotients);
    const double largest = x.largest(c);
    std::int64_t thousandths = 0;  // whole numbers, so that the sum does not depend on the ranks
    for (const T value : x.column(c)) {
      if (const double share = value / largest; std::abs(share) <= 1) {
        thousandths += std::llround(1000 * share * share);
      }
    }
    const auto norm = static_cast<double>(runtime.comm().reduced(thousandths, MPI_SUM)) / 1000;
    quotients.push_back(std::abs(energy.value()) / largest / largest / norm);
  }
  return quotients;
}

// Collective. A load that is out of balance on a free body leaves CG with a large residual. Then
// its coefficients or x itself show an eigenvalue that cannot be told from zero, or it stagnates
// there because the preconditioner ignores that motion. Single precision cannot tell.
template <class T>
void mark_unconstrained(State<T>& state, HostVectors<T>& x, std::vector<SolveResult>& results) {
  const auto is_suspect = [](const SolveResult& result) {
    return result.status >= Status::max_iterations && result.status != Status::interrupted &&
           !(result.relative_residual <= 1e-3);
  };
  if (std::is_same_v<T, float> || !is_cg(state.system.setup.options.method) ||
      std::none_of(results.begin(), results.end(), is_suspect)) {
    return;
  }
  const std::vector<double> quotients = rayleigh_quotients(state, x);
  for (std::size_t c = 0; c < results.size(); ++c) {
    SolveResult& result = results[c];
    result.unconstrained = is_suspect(result) && (result.condition > 1e13 || quotients[c] < 1e-13 ||
                                                  result.status == Status::stagnated);
  }
}

}  // namespace foxgrid::detail
