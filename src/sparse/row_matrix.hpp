#pragma once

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
};

// Collective. From sorted rows with no repeats, in any contiguous split.
template <class T>
RowMatrix<T> distribute_rows(const Runtime& runtime, Csr<T> csr);

}  // namespace foxgrid::detail
