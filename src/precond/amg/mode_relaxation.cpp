#include "precond/amg/mode_relaxation.hpp"

namespace foxgrid::detail {

SharedList<const double> relaxed_mode(const SetupSite& site, const LevelMatrix& level,
                                      double largest, const SharedList<const double>& mode) {
  HaloList<double> before = with_ghosts(site, level.halo, mode);
  HaloList<double> after;
  agree(site.comm, [&] { after = {site, level.halo}; });
  // Steps of Jacobi, whose polynomial has its roots evenly over the upper part of the spectrum.
  constexpr int steps = 12;
  for (int step = 0; step < steps; ++step) {
    site.each(level.a.local_rows(),
              RelaxMode{level.a.view(), level.inverse_diagonal.data(),
                        1.1 * largest * (steps - step) / steps, before.data(), after.data()},
              level.a.bytes());
    after.fill(site);
    std::swap(before, after);
  }
  return before.own();
}

}  // namespace foxgrid::detail
