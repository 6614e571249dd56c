// Prescribed unknowns, eliminated symmetrically. A fixed unknown keeps its row, with only a
// diagonal entry and no load, so it stays zero in the solve and adds to no norm.
#pragma once

#include <span>
#include <vector>

#include "foxgrid/solver.hpp"
#include "linalg/operator.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/row_order.hpp"

namespace foxgrid::detail {

// A matrix's values, dealt to the rows and columns that are free and to the rest.
template <class T>
struct SupportedMatrix {
  RowMatrix<T> free;  // with the fixed unknowns' diagonal entries
  std::vector<T> removed;
  std::int64_t removed_nonzeros = 0;  // over all ranks, and without those diagonal entries
};

// All calls but the three on vectors are collective. Lists on the host are in the user's order, and
// split as the matrix is.
template <class T>
class Supports {
 public:
  // What depends on the matrix's values and on the supports'. Rows are the solver's.
  struct Terms {
    std::vector<T> removed;
    Buffer<std::int32_t> fixed_rows = {};
    Buffer<double> fixed_values = {};  // empty if all are zero
    Buffer<std::int32_t> lifted_rows = {};
    Buffer<double> lifting = {};  // what the prescribed values add to b there
  };

  // Any rank may give any support.
  Supports(Runtime& runtime, std::span<const Support> given, const RowPattern& a);

  // `parts` may be empty, or those of another matrix with the pattern. Refuses NaN and Inf among
  // the entries that it removes.
  void take_out(const RowMatrix<T>& a, SupportedMatrix<T>& parts) const;
  // New terms are made aside, so that a failure leaves the old ones.
  [[nodiscard]] Terms make_terms(std::vector<T> removed, const RowOrder& order) const {
    return terms_for(held_, std::move(removed), order);
  }
  void adopt(Terms terms) { terms_ = std::move(terms); }
  // One for each support that this rank gave.
  void set_values(std::span<const double> values, const RowOrder& order);

  // Turns b into the load of the free unknowns.
  void reduce_load(Vector<T>& b) const;
  void clear(Vector<T>& x) const;
  void impose(Vector<T>& x) const;

  // What the entries that were taken out add to Ax.
  [[nodiscard]] std::vector<double> removed_product(std::span<const T> x) const {
    return multiply_removed(terms_.removed, x);
  }
  // Ax - b at the supports that this rank gave.
  [[nodiscard]] std::vector<double> reactions(std::span<const T> b, std::span<const T> x) const;

 private:
  struct Held {
    std::int64_t unknown;
    double value;
    int giver;
    std::int32_t index;  // in the giver's list
  };

  // Those of this rank's rows, by rising unknown.
  [[nodiscard]] std::vector<Held> send_to_owners(std::span<const Support> given) const;
  template <class V, class Diagonal>
  void deal(const RowPattern& a, const std::vector<V>& list, std::vector<V>& free,
            std::vector<V>& removed, const Diagonal& diagonal_of) const;
  [[nodiscard]] T spare_diagonal(const RowMatrix<T>& a) const;
  [[nodiscard]] Terms terms_for(const std::vector<Held>& held, std::vector<T> removed,
                                const RowOrder& order) const;
  [[nodiscard]] std::vector<double> multiply_removed(const std::vector<T>& removed,
                                                     std::span<const T> x) const;

  Runtime& runtime_;
  const Communicator& comm_;
  RowPattern removed_;
  std::int64_t first_row_;
  HaloPlan halo_;
  std::vector<Support> given_;
  std::vector<Held> held_;
  WithGhosts<std::uint8_t> is_fixed_;
  std::vector<std::int32_t> touched_rows_;  // that lose entries, or are fixed
  Terms terms_;
};

}  // namespace foxgrid::detail
