#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/sparse/sparse_kernels.hpp"
#include "mpi/halo.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

// Where a distributed sparse matrix has entries, on the host.
struct RowPattern {
  RowPartition partition;
  RowPartition column_partition;
  LocalNumbering numbering;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;  // local, and rising along each row

  [[nodiscard]] std::int32_t local_rows() const {
    return static_cast<std::int32_t>(starts.size() - 1);
  }
  // The range may reach into the padding.
  [[nodiscard]] bool needs_ghosts(Range rows) const {
    for (auto row = rows.first; row < std::min<std::int64_t>(rows.last, local_rows()); ++row) {
      if (starts[row] == starts[row + 1]) continue;
      if (!numbering.owns(columns[starts[row]]) || !numbering.owns(columns[starts[row + 1] - 1])) {
        return true;
      }
    }
    return false;
  }
};

// A sparse matrix on the host. A system's is square, in whole leaves that are balanced by entries.
template <class T>
struct RowMatrix : RowPattern {
  std::vector<T> values;

  // By local numbers.
  [[nodiscard]] T at(std::int32_t row, std::int32_t col) const {
    const auto last = columns.begin() + starts[row + 1];
    const auto found = std::lower_bound(columns.begin() + starts[row], last, col);
    return found != last && *found == col ? values[found - columns.begin()] : 0;
  }
  [[nodiscard]] T diagonal(std::int32_t row) const { return at(row, row); }
};

// Collective. The entries of all ranks, numbered by rows.
inline RowPartition partition_of_entries(const Communicator& comm, const RowPattern& a) {
  return RowPartition::gather(comm, a.starts.back());
}

// Collective. Each entry has that number as its value. What becomes of this matrix shows where the
// entries of any other with its pattern would go.
RowMatrix<double> numbered_entries(const Communicator& comm, const RowPattern& a);

// Collective. From sorted rows with no repeats, in any contiguous partition.
template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr);

// Collective. From sorted rows that are split as `rows` says.
template <class T>
RowMatrix<T> number_columns(const Runtime& runtime, Csr<T> csr, const RowPartition& rows,
                            const RowPartition& cols);

// Collective. A copy with other partitions.
template <class T>
RowMatrix<T> with_splits(const Runtime& runtime, const RowMatrix<T>& a, const RowPartition& rows,
                         const RowPartition& cols);

template <class T>
struct Triplet {
  std::int64_t row;
  std::int64_t col;
  T value;
};

// Collective. This rank's sorted rows, from entries that any rank may have.
template <class T>
Csr<T> assemble_rows(const Runtime& runtime, std::vector<Triplet<T>> entries,
                     const RowPartition& rows);

}  // namespace foxgrid::detail
