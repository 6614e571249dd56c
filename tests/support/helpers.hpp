#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "foxgrid/foxgrid.hpp"
#include "kernels/base/integers.hpp"
#include "kernels/cpu/cpu_device.hpp"

namespace foxgrid::test {

using testing::HasSubstr;

// The suites of the solvers and of gemm run on the device and the transport that the environment's
// FOXGRID_TEST_DEVICE and FOXGRID_TEST_TRANSPORT name.
inline ContextOptions under_test(ContextOptions options = {.threads = 1}) {
  const char* device = std::getenv("FOXGRID_TEST_DEVICE");
  const char* transport = std::getenv("FOXGRID_TEST_TRANSPORT");
  options.device = device != nullptr ? device : "cpu";
  if (transport != nullptr) options.transport = transport;
  return options;
}

inline std::vector<std::string> instruction_sets() {
  return under_test().device == "cpu" ? detail::available_simd() : std::vector<std::string>{"auto"};
}

// In [-1, 1), and the same on every rank.
inline double random_at(std::int64_t seed, std::int64_t i, std::int64_t j = 0) {
  const std::uint64_t bits = detail::hash_pair(detail::hash_pair(seed, i), j);
  return static_cast<double>(bits >> 11U) * 0x1p-52 - 1;
}

// Every grid that the ranks can form.
inline std::vector<Grid> all_grids(int ranks) {
  std::vector<Grid> grids;
  for (int rows = 1; rows <= ranks; ++rows) {
    if (ranks % rows == 0) grids.push_back({rows, ranks / rows});
  }
  return grids;
}

// This rank's part of the matrix with entry(i, j), column after column.
template <class T, class Entry>
std::vector<T> local_part(const DenseMatrix<T>& matrix, const Entry& entry) {
  std::vector<T> values;
  for (std::int64_t j = 0; j < matrix.local_cols(); ++j) {
    for (std::int64_t i = 0; i < matrix.local_rows(); ++i) {
      values.push_back(static_cast<T>(entry(matrix.global_row(i), matrix.global_col(j))));
    }
  }
  return values;
}

template <class T, class Entry>
DenseMatrix<T> dense_matrix(const Context& context, std::int64_t rows, std::int64_t cols,
                            const Layout& layout, const Entry& entry) {
  DenseMatrix<T> matrix(context, rows, cols, layout);
  matrix.set_local_values(local_part(matrix, entry));
  return matrix;
}

// The message of what `call` throws.
template <class Exception = Error, class Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace foxgrid::test
