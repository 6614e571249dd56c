// Prescribed unknowns, eliminated symmetrically. A fixed unknown keeps its row, with only a
// diagonal entry and no load, so it stays zero in the solve and adds to no norm.
#pragma once

#include <span>
#include <vector>

#include "foxgrid/solver.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Vectors are single columns, split as the matrix is.
template <class T>
class Supports {
 public:
  // Collective. Takes the fixed rows and columns out of the matrix. Any rank may give any support.
  Supports(const Runtime& runtime, std::span<const Support> given, RowMatrix<T>& a);

  // Over all ranks.
  [[nodiscard]] std::int64_t removed_nonzeros() const { return removed_nonzeros_; }

  // Turns b into the load of the free unknowns.
  void reduce_load(std::span<T> b) const;
  void clear(std::span<T> x) const;
  void impose(std::span<T> x) const;
  // Collective. What the entries that were taken out add to Ax.
  [[nodiscard]] std::vector<double> removed_product(std::span<const T> x) const;
  // Collective. Ax - b at the supports that this rank gave.
  [[nodiscard]] std::vector<double> reactions(std::span<const T> b, std::span<const T> x) const;

 private:
  struct Held {
    std::int64_t unknown;
    double value;
    int giver;
    std::int32_t index;  // in the giver's list
  };

  void take_out(RowMatrix<T>& a, const WithGhosts<std::uint8_t>& is_fixed, T spare_diagonal);

  const Communicator& comm_;
  std::int64_t first_row_;
  std::size_t given_;
  HaloPlan halo_;
  std::vector<Held> held_;  // those of this rank's rows
  RowMatrix<T> removed_;
  std::int64_t removed_nonzeros_ = 0;
  std::vector<double> pull_;  // of the prescribed values on each row
};

}  // namespace foxgrid::detail
