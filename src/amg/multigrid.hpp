// Algebraic multigrid by smoothed aggregation. It is set up on the host, in double precision.
#pragma once

#include <memory>
#include <vector>

#include "amg/prolongator.hpp"
#include "solvers/inverse.hpp"

namespace foxgrid::detail {

// That find the largest eigenvalue of a level well enough.
inline constexpr std::int64_t lanczos_steps = 10;

template <class T>
struct FineLevel {
  BlockMatrix a;
  Split rows;                              // of the solver's vectors
  std::shared_ptr<Operator<T>> on_device;  // the same matrix, if it is sparse there
  const RowMatrix<T>* given = nullptr;     // and as the rows that it is `factor` times
  T factor = 1;
  bool exactly_symmetric = false;
  bool fits_float = false;  // whether single precision has the range for its residuals
  double largest = 0;       // about the largest eigenvalue of D^-1 A; 0 if not known
  Modes modes;
};

template <class T>
struct Multigrid {
  std::unique_ptr<Inverse<T>> cycle;
  int levels = 0;
  double complexity = 0;  // the entries of all levels over those of the first
  bool coarsens = true;   // down to a direct solve
  bool indefinite = false;
};

// Collective. Makes the prolongators, unless it reuses those of a matrix with the same pattern.
template <class T>
Multigrid<T> make_multigrid(Runtime& runtime, FineLevel<T> fine,
                            std::vector<BlockMatrix>& prolongators, bool reuses);

}  // namespace foxgrid::detail
