// Chooses an order of the rows for the user, from the matrix and the coordinates alone.
#pragma once

#include <optional>
#include <vector>

#include "setup/nodes.hpp"

namespace foxgrid::detail {

// Collective. The new number of each of this rank's rows, or nothing if they should stay.
template <class T>
std::optional<std::vector<std::int64_t>> choose_order(const Runtime& runtime, const RowMatrix<T>& a,
                                                      const SolverOptions& options,
                                                      const Nodes& nodes, bool exactly_symmetric);

}  // namespace foxgrid::detail
