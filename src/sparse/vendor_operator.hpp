#pragma once

#include <memory>

#include "solvers/operator.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Collective. `factor` times the matrix, as CSR for the vendor's library. No row may be empty.
template <class T>
std::unique_ptr<VendorOperator<T>> make_vendor_operator(Runtime& runtime, const RowMatrix<T>& a,
                                                        T factor);

}  // namespace foxgrid::detail
