// Measurements that back a verdict. All are collective.
#pragma once

#include <optional>
#include <vector>

#include "krylov/convergence_test.hpp"
#include "linalg/column_scaler.hpp"

namespace foxgrid::detail {

// Of the state's x.
struct Accuracy {
  double backward_error = 0;  // the largest |r| / (|A||x| + |b|) of any row
  double rounding = 0;        // the residual's norm that rounding x alone may cause
  double x_norm = 0;
};

// The state must have the true residual. Empty if the operator has no entries. Overwrites q.
template <class T>
std::vector<Accuracy> measure_accuracy(State<T>& state, ColumnScaler<T>& scaler);

// What a vector z proves of a symmetric matrix.
enum class Proof {
  nothing,
  indefinite,  // z'Az is negative by more than its rounding, or is zero while Az is not
  unbalanced,  // z is a free motion, on which the load does more work than the tolerance allows
};

// For each column of `z`. `b` has the norms of the load. Overwrites r and q.
template <class T>
std::vector<Proof> examine(State<T>& state, ColumnScaler<T>& scaler, MatrixView<const T> z,
                           const Criteria& criteria, const std::vector<ResidualNorms>& b);

}  // namespace foxgrid::detail
