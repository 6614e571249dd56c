// Checks a matrix, and finds the form in which it is best solved.
#pragma once

#include "setup/matrix_properties.hpp"
#include "setup/scaling.hpp"

namespace foxgrid::detail {

// Of the matrix as it is solved, but for the count of nonzeros and the checksum.
template <class T>
struct Examined {
  MatrixProperties<T> properties;
  Scaling<T> scaling;
  // Whether the columns of the identity rows are left out, which makes it symmetric with one sign.
  bool drops_identity_columns = false;
};

// Collective. Refuses what the options cannot work on. With `may_reshape`, the methods that take
// any sign negate a matrix whose diagonal is negative, and `automatic` looks for identity rows.
template <class T>
Examined<T> examine_matrix(Runtime& runtime, const SystemMatrix<T>& matrix,
                           const SolverOptions& options, bool may_reshape);

// Collective. The matrix with zeros in the columns of those rows that have only a diagonal entry,
// which takes the sign of the other rows'. `diagonal` gets those entries as they were, or zero.
template <class T>
RowMatrix<T> without_identity_columns(const Runtime& runtime, const RowMatrix<T>& a,
                                      std::vector<T>& diagonal);

}  // namespace foxgrid::detail
