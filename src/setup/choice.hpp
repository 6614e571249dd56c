// Chooses a preconditioner for the user. No choice depends on timing, the ranks or the device.
#pragma once

#include <memory>

#include "setup/matrix_properties.hpp"

namespace foxgrid::detail {

// Collective. Makes the preconditioner that the set-up's options ask for, or the method's splitting
// or factor, and fills in what was left open. `natural_order` is how a sweep takes the rows.
template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_preconditioner(const ScaledMatrix<T>& a,
                                                             const MatrixProperties<T>& found,
                                                             bool natural_order,
                                                             SolverSetup& setup);

}  // namespace foxgrid::detail
