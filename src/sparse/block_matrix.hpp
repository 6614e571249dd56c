// A distributed sparse matrix of small dense blocks, on the host, for set-up code. Its rows and
// columns are nodes. No result here depends on the partitions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

struct BlockMatrix {
  RowPartition rows;
  RowPartition cols;
  int height = 1;  // of a block; a graph's have no size
  int width = 1;
  LocalNumbering numbering = {};
  std::vector<std::int64_t> starts = {0};
  std::vector<std::int32_t> columns = {};  // local, and rising along each row
  std::vector<double> values = {};         // each block by rows

  [[nodiscard]] std::int32_t local_rows() const {
    return static_cast<std::int32_t>(starts.size() - 1);
  }
  [[nodiscard]] std::int64_t block_values() const { return std::int64_t{height} * width; }
  [[nodiscard]] double* block(std::int64_t entry) { return values.data() + entry * block_values(); }
  [[nodiscard]] const double* block(std::int64_t entry) const {
    return values.data() + entry * block_values();
  }
  // Of a square matrix. Null if it is not stored.
  [[nodiscard]] const double* diagonal_block(std::int32_t row) const;
};

// Those of a square matrix, node after node, with zeros where none is stored.
std::vector<double> diagonal_blocks(const BlockMatrix& a);

// The rest is collective.

// `factor` times a square matrix, in nodes of `block` rows. Blocks of zeros are left out.
template <class T>
BlockMatrix to_blocks(const Runtime& runtime, const RowMatrix<T>& a, int block, double factor);

// Which nodes a nonzero joins, in either direction.
template <class T>
BlockMatrix node_graph(const Runtime& runtime, const RowMatrix<T>& a, int block);

bool has_symmetric_pattern(const Communicator& comm, const BlockMatrix& a);

// A square matrix and its transpose, to which zeros give the same pattern.
struct Mirrored {
  BlockMatrix transpose;
  std::optional<BlockMatrix> filled;  // unless the matrix has that pattern on this rank already
};
Mirrored mirrored(const Runtime& runtime, const BlockMatrix& a);

// In single rows and columns, with these partitions.
template <class T>
RowMatrix<T> to_rows(const Runtime& runtime, const BlockMatrix& a, const RowPartition& rows,
                     const RowPartition& cols);

BlockMatrix transposed(const Runtime& runtime, const BlockMatrix& a);

// Not collective. The nodes whose first rows each rank has, and those nodes' rows.
RowPartition nodes_of(const RowPartition& rows, int block, int ranks);
RowPartition rows_of(const RowPartition& nodes, int block, int ranks);

}  // namespace foxgrid::detail
