// Changes between dense, CSR and COO. Each rank's rows go through its device's library.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/grid_matrix.hpp"
#include "kernels/primitives/builtins.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

// The most values that a rank converts or prepares for a file at once.
inline constexpr std::int64_t default_window = std::int64_t{1} << 18;

// A sparse matrix of any shape, on the host. Rank 0 has its first rows, rank 1 the next.
struct SparseRows {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Csr<double> own;
  ItemType type = ItemType::f64;  // or f32, if the values are floats
  bool is_coo = false;
  std::vector<std::int64_t> entry_rows = {};  // global; with COO
};

// Collective. The entries that are not zero.
template <class T>
SparseRows sparse_of(Runtime& runtime, GridView<const T> matrix,
                     std::int64_t window = default_window);

// Collective. The rows must be dealt out as in a checkerboard of one column.
GridMatrix<double> dense_of(Runtime& runtime, const SparseRows& matrix,
                            std::int64_t window = default_window);

// Collective.
void make_coo(Runtime& runtime, SparseRows& matrix, std::int64_t window = default_window);

}  // namespace foxgrid::detail
