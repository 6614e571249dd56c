#include "precond/amg/mode_relaxation.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {

SharedList<const double> relaxed_mode(const SetupSite& site, const LevelMatrix& level,
                                      double largest, const SharedList<const double>& mode) {
  HaloList<double> latest = with_ghosts(site, level.halo, mode);
  HaloList<double> other = with_ghosts(site, level.halo, mode);
  // Chebyshev's polynomial of the fourth kind leaves the least energy for its degree. That falls
  // with the degree's fourth power, and must stay below the lowest eigenvalue.
  const double wanted = std::sqrt(std::sqrt(static_cast<double>(level.a.rows.total())));
  const int degree = std::clamp(static_cast<int>(wanted), 12, 64);
  for (int k = 0; k < degree; ++k) {
    site.each(level.a.local_rows(),
              RelaxMode{level.a.view(), level.inverse_diagonal.data(),
                        (8.0 * k + 4) / (2 * k + 3) / (1.1 * largest), (2.0 * k - 1) / (2 * k + 3),
                        latest.data(), other.data()},
              level.a.bytes());
    other.fill(site);
    std::swap(latest, other);
  }
  return latest.own();
}

}  // namespace foxgrid::detail
