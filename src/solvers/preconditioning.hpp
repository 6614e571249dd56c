// The choices that set-up makes for the user. None depends on timing, the ranks or the device.
#pragma once

#include <optional>

#include "solvers/findings.hpp"
#include "solvers/system.hpp"

namespace foxgrid::detail {

// Collective. Empty if the rows should stay as they are.
template <class T>
std::optional<Permutation> choose_order(const Runtime& runtime, const RowMatrix<T>& a,
                                        const SolverOptions& options, const Nodes& nodes,
                                        bool exactly_symmetric);

// Collective. Settles the preconditioner and omega in the system's options, and makes its `inverse`
// unless a diagonal will do. `inverse_diagonal` is that of its operator, padded.
template <class T>
void precondition(System<T>& system, const SystemMatrix<T>& matrix, const Findings<T>& found,
                  const Nodes& nodes, const std::vector<T>& inverse_diagonal);

}  // namespace foxgrid::detail
