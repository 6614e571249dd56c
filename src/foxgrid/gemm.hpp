#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include "foxgrid/dense_matrix.hpp"

namespace foxgrid {

struct GemmOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  // Checks the product on random probe vectors, at the cost of reading each matrix once more.
  bool verify = false;
  // The most that a rank's panels and messages may take; a limit below 32 KiB may be exceeded. 0 is
  // 32 MiB, or an eighth of a rank's share of the operands (on a GPU, 256 MiB or a quarter).
  // Where layers could use more, it is half of a rank's share of the free memory.
  std::int64_t workspace_bytes = 0;
  // Called after each step with the share of the work that is done. It must not throw.
  std::function<void(double share)> monitor = {};
  // Gives C the same bits on any ranks, layout, threads, instruction set and device: each entry is
  // summed in ascending k, by foxgrid's own kernel instead of the BLAS. It allows only one layer.
  bool same_bits = false;
  // Copies of the grid that each take a part of k, and whose results are added. They move less,
  // and hold as many copies of C in the workspace. 1 keeps the work on C's grid. 0 takes another
  // grid, layers or a few idle ranks where that moves clearly less.
  int layers = 0;
};

struct GemmResult {
  double seconds = 0;    // on the slowest rank, without the check
  Traffic traffic = {};  // this rank's in that time
  // With `verify`: the largest error found, as a multiple of what rounding can explain.
  double error_ratio = 0;
  // Rows that NaN or Inf in the operands kept from being checked.
  std::int64_t unchecked_rows = 0;
  std::int64_t workspace_bytes = 0;  // what each rank took
  // Where the work was done: on `layers` copies of `grid`. Any other ranks only gave their
  // operands.
  Grid grid = {};
  int layers = 1;

  [[nodiscard]] bool wrong() const { return !(error_ratio <= 1); }
};

// The grid on which a product with m rows and n columns moves the least data.
FOXGRID_EXPORT Grid choose_grid(int ranks, std::int64_t m, std::int64_t n);

// Collective. The grid for A, B and C on which gemm with these options moves the least data, above
// all between nodes. With layers it is their grids, one above another.
template <class T>
FOXGRID_EXPORT Grid choose_gemm_grid(const Context& context, std::int64_t m, std::int64_t n,
                                     std::int64_t k, const GemmOptions& options = {});

// Collective. C = alpha op(A) op(B) + beta C, by Fox's algorithm on C's grid or in layers, or by
// splitting k and adding up C where that moves less. With beta = 0, what C held is ignored. A and B
// may be one matrix, but C must be another. Fox uses an operand in place if it is untransposed and
// on C's grid, with C's block rows (A) or block columns (B); others are redistributed a panel at a
// time. C is complete on return.
template <class T>
FOXGRID_EXPORT GemmResult gemm(std::type_identity_t<T> alpha, const DenseMatrix<T>& a,
                               const DenseMatrix<T>& b, std::type_identity_t<T> beta,
                               DenseMatrix<T>& c, const GemmOptions& options = {});

}  // namespace foxgrid
