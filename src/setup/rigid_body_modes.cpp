#include "setup/rigid_body_modes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "mpi/ranking.hpp"

namespace foxgrid::detail {

HostColumns rigid_body_modes(const Communicator& comm, const Unknowns& unknowns) {
  const std::vector<int>& components = unknowns.components;
  const HostColumns& places = unknowns.places;
  // Rotations about a far point would look like translations.
  std::array<double, 3> centre{};
  for (std::size_t d = 0; d < places.size(); ++d) {
    const Extremes ends = extremes(comm, places[d]);
    centre[d] = ends.lowest / 2 + ends.highest / 2;
  }
  const auto along = [&](std::size_t d, std::size_t row) {
    return d < places.size() ? places[d][row] : 0;
  };
  HostColumns modes;
  agree(comm, [&] {
    for (int own = 0; own < largest_block; ++own) {
      const bool is_rotation = own >= 3 && own < 6 && !places.empty();
      const int from = (own + 1) % 3;
      const int to = (own + 2) % 3;
      if (!unknowns.present[own] &&
          !(is_rotation && unknowns.present[from] && unknowns.present[to]))
        continue;
      std::vector<double>& mode = modes.emplace_back(components.size());
      for (std::size_t row = 0; row < mode.size(); ++row) {
        if (components[row] == own) mode[row] = 1;
        if (is_rotation && components[row] == from) mode[row] = centre[to] - along(to, row);
        if (is_rotation && components[row] == to) mode[row] = along(from, row) - centre[from];
      }
    }
  });
  return modes;
}

// The motions are u = x and u = y. A translation costs nothing, so twice the energy of u is the sum
// of -a_ij (u_i - u_j)^2, and that leaves out what the supports would add.
template <class T>
double stretch_over_shear(const Runtime& runtime, const RowMatrix<T>& a, const Unknowns& unknowns) {
  struct Point {
    double x = 0;
    double y = 0;
    double share = 0;  // 1 if the unknown moves along x
  };
  const Communicator& comm = runtime.comm();
  WithGhosts<Point> points;
  std::vector<std::array<double, 2>> energies;  // of runs of rows that no rank divides
  agree(comm, [&] {
    points = {a.numbering, {}};
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      if (unknowns.components[row] == 0)
        points[row] = {unknowns.places[0][row], unknowns.places[1][row], 1};
    }
    energies.resize(round_up(a.local_rows(), leaf_unit) / leaf_unit);
  });
  points.fill(comm, HaloPlan(runtime, a.partition, a.numbering));
  runtime.host_lists().share(std::ssize(energies), 8 * a.starts.back(), [&](Range runs) {
    const std::int64_t last = std::min<std::int64_t>(runs.last * leaf_unit, a.local_rows());
    for (std::int64_t row = runs.first * leaf_unit; row < last; ++row) {
      const Point own = points[row];
      double stretch = 0;
      double shear = 0;
      for (std::int64_t e = a.starts[row]; own.share > 0 && e < a.starts[row + 1]; ++e) {
        const Point& other = points[a.columns[e]];
        stretch -= other.share * a.values[e] * (other.x - own.x) * (other.x - own.x);
        shear -= other.share * a.values[e] * (other.y - own.y) * (other.y - own.y);
      }
      energies[row / leaf_unit][0] += stretch;
      energies[row / leaf_unit][1] += shear;
    }
  });

  // Integers have the same sum in any order.
  double largest = 0;
  for (const auto& [stretch, shear] : energies) {
    const double size = std::abs(stretch) + std::abs(shear);
    largest = std::max(largest, std::isnan(size) ? HUGE_VAL : size);
  }
  largest = comm.reduced(largest, MPI_MAX);
  if (!std::isnormal(largest)) return 0;
  std::array<std::int64_t, 2> sums{};
  for (const auto& both : energies) {
    for (const int k : {0, 1}) sums[k] += std::llround(both[k] / largest * 0x1p30);
  }
  comm.reduce(std::span<std::int64_t>(sums), MPI_SUM);
  return static_cast<double>(sums[0]) / static_cast<double>(1 + std::abs(sums[1]));
}

template double stretch_over_shear(const Runtime&, const RowMatrix<float>&, const Unknowns&);
template double stretch_over_shear(const Runtime&, const RowMatrix<double>&, const Unknowns&);

}  // namespace foxgrid::detail
