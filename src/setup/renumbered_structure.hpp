#pragma once

#include <vector>

#include "foxgrid/solver.hpp"
#include "sparse/owned_rows.hpp"

namespace foxgrid::detail {

// A structure that was given for the rows that the ranks list, in the order of the global numbers.
class RenumberedStructure {
 public:
  // Collective. Without a list it is the same. It borrows the supports.
  RenumberedStructure(const Communicator& comm, const Structure& given, const OwnedRows* owned);
  RenumberedStructure(const RenumberedStructure&) = delete;
  RenumberedStructure& operator=(const RenumberedStructure&) = delete;
  ~RenumberedStructure() = default;

  [[nodiscard]] const Structure& get() const { return structure_; }

 private:
  Structure structure_;
  std::vector<double> coordinates_;
  std::vector<double> near_null_space_;
  std::vector<Dof> dofs_;
};

}  // namespace foxgrid::detail
