// Triangular solves in an order by colours, for sweeps and incomplete factors.
#pragma once

#include <memory>
#include <vector>

#include "linalg/preconditioner.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// An entry belongs to L if its column has a lower colour than its row, and to U if it has a higher
// one. The others are left out. All of it is of this rank's rows, and is borrowed for one call.
template <class T>
struct ColouredTriangles {
  const RowPattern& pattern;
  std::span<const double> values;
  std::span<const std::int32_t> colours;
  const std::vector<T>& diagonal;  // padded, or empty for the identity
  bool has_upper = true;
  bool in_single_precision = false;
};

// Collective. It applies (I + U)^-1 (I + L)^-1 times the diagonal.
template <class T>
std::unique_ptr<Preconditioner<T>> make_coloured_solves(Runtime& runtime,
                                                        const ColouredTriangles<T>& triangles);

}  // namespace foxgrid::detail
