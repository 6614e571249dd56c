#pragma once

#include <memory>

#include "solvers/operator.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Collective. `factor` times the matrix, in the device's compressed layout.
template <class T, class Given>
std::unique_ptr<Operator<T>> make_sparse_operator(Runtime& runtime, const RowMatrix<Given>& a,
                                                  std::type_identity_t<Given> factor,
                                                  bool exactly_symmetric);

}  // namespace foxgrid::detail
