#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/sparse_kernels.hpp"
#include "mpi/halo.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

// A square sparse matrix on the host, in whole leaves that are balanced by entries.
template <class T>
struct RowMatrix {
  Split split;
  LocalNumbering numbering;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;  // local, and rising along each row
  std::vector<T> values;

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

// Collective. From sorted rows with no repeats, in any contiguous split.
template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr);

// Collective. All rows on rank 0, where the local columns are then the global ones.
template <class T>
RowMatrix<T> gather_rows(const Runtime& runtime, const RowMatrix<T>& a);

}  // namespace foxgrid::detail
