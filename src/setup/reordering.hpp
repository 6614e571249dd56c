// Chooses an order of the rows for the user, from the matrix alone.
#pragma once

#include <optional>
#include <vector>

#include "graph/strip_order.hpp"
#include "setup/nodes.hpp"
#include "sparse/row_order.hpp"

namespace foxgrid::detail {

// It borrows the pattern.
class OrderChoice {
 public:
  // Collective. Looks at a sample of the rows.
  OrderChoice(const Runtime& runtime, const RowPattern& a, const SolverOptions& options, int block);

  // Whether the rows may be reordered, and are in no local order, as a mesher leaves them.
  [[nodiscard]] bool is_scattered() const { return is_scattered_; }
  // Collective. Empty if the rows should stay.
  [[nodiscard]] std::optional<NewOrder> order() const;

 private:
  const Runtime& runtime_;
  const RowPattern& a_;
  int block_;
  bool is_scattered_ = false;
  bool needs_cells_ = false;
  std::optional<StripOrder> strips_;
};

// Collective. Where a checkpoint of version 1 holds each of this rank's rows, if they were
// reordered.
template <class T>
std::vector<std::int64_t> order_of_version_1(const Runtime& runtime, const RowMatrix<T>& a,
                                             const EvenNodes& nodes);

}  // namespace foxgrid::detail
