#pragma once

#include "krylov/verdict.hpp"

namespace foxgrid::detail {

// Names what a factor knows of a solve that has failed. A null pivot alone proves nothing where a
// free motion was looked for, since a part that is held by far softer links has one too.
inline void blame_factor(const Criteria& criteria, Method method,
                         std::vector<ColumnResult>& results) {
  const Breakdown& found = criteria.breakdown;
  for (SolveResult& result : results) {
    if (result.status != Status::stagnated && result.status < Status::diverged) continue;
    if (found.is_unstable) {
      result.status = Status::breakdown;
      result.message = fmt::format(
          "no solution was found, since the factorization is unstable: the matrix is singular, or "
          "needs pivots from far off its diagonal; the relative residual is {:.2e}",
          result.relative_residual);
    }
    if (found.is_unstable || !found.null_pivot ||
        (criteria.free_energy > 0 && !result.unconstrained))
      continue;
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
