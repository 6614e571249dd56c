// What follows from the place and the direction of each unknown of a structure.
#pragma once

#include <bitset>
#include <vector>

#include "precond/matrix_preconditioner.hpp"

namespace foxgrid::detail {

constexpr int largest_block = 32;

// The component of an unknown of a whole node, as Dof counts it. A plane frame turns about z.
constexpr int usual_component(std::int64_t unknown, int dimensions) {
  return dimensions == 2 && unknown == 2 ? 5 : static_cast<int>(unknown);
}

// By this rank's rows.
struct Unknowns {
  std::vector<int> components;
  std::bitset<largest_block> present;  // the components of any rank
  HostColumns places;                  // along each axis. One that it lacks is taken as 0

  [[nodiscard]] bool are_of_solid() const { return present == 0b111 && places.size() == 3; }
};

// Collective. A field moves as a constant, and a body turns where it has the unknowns for that.
HostColumns rigid_body_modes(const Communicator& comm, const Unknowns& unknowns);

// Collective. The energy of a uniform stretch over that of a uniform shear, in a solid. With
// Poisson's ratio nu it is (2 - 2 nu) / (1 - 2 nu): 3.5 for steel, 500 for rubber.
template <class T>
double stretch_over_shear(const Runtime& runtime, const RowMatrix<T>& a, const Unknowns& unknowns);

}  // namespace foxgrid::detail
