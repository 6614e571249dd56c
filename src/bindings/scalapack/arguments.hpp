// The arguments of p?gemm, and the PBLAS's rules for them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "bindings/scalapack/blacs.hpp"
#include "dense/grid_matrix.hpp"
#include "kernels/dense/gemm_call.hpp"

namespace foxgrid::detail::pblas {

// A matrix's rows or columns: how the descriptor deals them out, and which ones the call takes.
struct Extent {
  int size = 0;
  int first_block = 0;
  int block = 0;
  int source = 0;  // -1 is replicated
  int start = 0;   // from 1
  int count = 0;
  int count_position = 0;  // in the argument list

  [[nodiscard]] Range range() const { return {start - 1, std::int64_t{start} - 1 + count}; }
};

struct MatrixArgument {
  // Reads only the entries that the descriptor's type has.
  MatrixArgument(int first_row, int first_col, const int* descriptor);

  // Of the whole matrix. The arguments must be valid.
  [[nodiscard]] BlockCyclic layout(const BlacsGrid& grid) const;

  template <class V>
  [[nodiscard]] GridView<V> submatrix(V* values, const BlacsGrid& grid) const {
    const BlockCyclic where = layout(grid);
    const GridView<V> whole{where,
                            {values, where.rows.count(), where.cols.count(), leading_dimension}};
    return whole.sub(extents[0].range(), extents[1].range());
  }

  int type;
  int context;
  std::array<Extent, 2> extents;  // rows, columns
  int leading_dimension = 0;
};

struct Fault {
  int info;  // as PB_Cabort takes it
  std::string message;
};

struct Arguments {
  Arguments(char flag_a, char flag_b, int m, int n, int k, const MatrixArgument& of_a,
            const MatrixArgument& of_b, const MatrixArgument& of_c);

  // The earliest in the argument list that this rank can see.
  [[nodiscard]] std::optional<Fault> fault(const BlacsGrid& grid) const;

  std::optional<Transposition> op_a;
  std::optional<Transposition> op_b;
  MatrixArgument a, b, c;
};

}  // namespace foxgrid::detail::pblas
