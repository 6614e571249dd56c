#pragma once

#include "krylov/verdict.hpp"

namespace foxgrid::detail {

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
