// Builds multigrid's levels, from the finest down, by kernels on the device.
#pragma once

#include <memory>
#include <vector>

#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// That find the largest eigenvalue of a level well enough.
inline constexpr int lanczos_steps = 10;

template <class T>
struct FineLevel {
  const RowMatrix<T>& given;  // split as the solver's vectors are
  T factor = 1;               // the level is this times that
  int block = 1;
  std::shared_ptr<Operator<T>> on_device;  // the same matrix, if the cycle may share it
  bool exactly_symmetric = false;
  bool may_be_definite = true;  // symmetric with a positive diagonal
  bool in_single_precision = false;
  double largest = 0;  // about the largest eigenvalue of D^-1 A; 0 if not known
  // Only needed for new transfers: so many values for each row of the nodes that the rank has.
  int mode_count = 1;
  std::vector<double> modes = {};
};

// The transfers, and all that follows from them and from the matrix's pattern.
struct LevelPlans;

template <class T>
struct Hierarchy {
  std::unique_ptr<Preconditioner<T>> cycle;
  std::shared_ptr<const LevelPlans> plans;  // null if there is only one level
  int levels = 0;
  double complexity = 0;  // the entries of all levels over those of the first
  bool indefinite = false;
  bool shares_operator = false;
};

// Collective. Given the plans of a matrix with the same pattern, it keeps their transfers and
// patterns, and may write over the levels of the cycle that came with them. It does so once nothing
// can fail.
template <class T>
Hierarchy<T> build_hierarchy(Runtime& runtime, const FineLevel<T>& fine, const LevelPlans* kept);

}  // namespace foxgrid::detail
