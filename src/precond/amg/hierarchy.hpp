// Builds multigrid's levels, from the finest down.
#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"
#include "precond/amg/prolongator.hpp"

namespace foxgrid::detail {

// That find the largest eigenvalue of a level well enough.
inline constexpr int lanczos_steps = 10;

// Between a level and the next. It outlasts new values of the matrix.
struct Transfer {
  template <class U>
  struct OnDevice {
    std::shared_ptr<Operator<U>> restriction;
    std::shared_ptr<Operator<U>> prolongation;
  };

  std::shared_ptr<const BlockMatrix> prolongator;
  std::shared_ptr<const BlockMatrix> restrictor = {};  // null for the prolongator's transpose
  std::tuple<OnDevice<float>, OnDevice<double>> on_device = {};  // in the precision in use
};
using Transfers = std::vector<Transfer>;

template <class T>
struct FineLevel {
  BlockMatrix a;
  RowPartition rows;                       // of the solver's vectors
  std::shared_ptr<Operator<T>> on_device;  // the same matrix, if it is sparse there
  const RowMatrix<T>* given = nullptr;     // and as the rows that it is `factor` times
  T factor = 1;
  bool exactly_symmetric = false;
  bool may_be_definite = true;  // symmetric with a positive diagonal
  bool in_single_precision = false;
  double largest = 0;  // about the largest eigenvalue of D^-1 A; 0 if not known
  Modes modes;         // only needed for new transfers
};

template <class T>
struct Hierarchy {
  std::unique_ptr<Preconditioner<T>> cycle;
  Transfers transfers;
  int levels = 0;
  double complexity = 0;  // the entries of all levels over those of the first
  bool indefinite = false;
};

// Collective. Makes the transfers too, unless it is given those of a matrix with the same pattern.
template <class T>
Hierarchy<T> build_hierarchy(Runtime& runtime, FineLevel<T> fine, Transfers kept);

}  // namespace foxgrid::detail
