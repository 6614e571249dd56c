#include "precond/amg/mode_relaxation.hpp"

#include <algorithm>

#include "mpi/ghosts.hpp"

namespace foxgrid::detail {

void relax_mode(const Runtime& runtime, const BlockMatrix& a,
                const std::vector<double>& inverse_diagonal, double largest,
                std::vector<double>& mode) {
  const HaloPlan halo(runtime, a.cols, a.numbering);
  WithGhosts<double> before;
  agree(runtime.comm(), [&] { before = {a.numbering, 0}; });
  // Steps of Jacobi, whose polynomial has its roots evenly over the upper part of the spectrum.
  constexpr int steps = 12;
  for (int step = 0; step < steps; ++step) {
    std::copy(mode.begin(), mode.end(), &before[0]);
    before.fill(runtime.comm(), halo);
    const double root = 1.1 * largest * (steps - step) / steps;
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      double sum = 0;
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e)
        sum += a.values[e] * before[a.columns[e]];
      if (mode[row] != 0) mode[row] -= inverse_diagonal[row] * sum / root;
    }
  }
}

}  // namespace foxgrid::detail
