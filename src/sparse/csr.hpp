// One rank's rows of a sparse matrix, on the host, with global columns.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "foxgrid/spans.hpp"

namespace foxgrid::detail {

class HostLists;

template <class T>
struct Csr {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> columns;
  std::vector<T> values;

  [[nodiscard]] std::int64_t rows() const { return std::ssize(starts) - 1; }
  // Whether the columns rise along each row.
  [[nodiscard]] bool is_sorted() const {
    // Counts take no branch: a column may fall only where a row starts.
    std::int64_t falls = 0;
    for (std::size_t e = 1; e < columns.size(); ++e) falls += columns[e] <= columns[e - 1] ? 1 : 0;
    for (std::int64_t row = 1; row < rows(); ++row) {
      const std::int64_t e = starts[row];
      if (e > 0 && e < starts[row + 1] && columns[e] <= columns[e - 1]) --falls;
    }
    return falls == 0;
  }
  void add(std::int64_t column, T value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { starts.push_back(std::ssize(columns)); }
};

// A copy of a caller's rows of an n x n matrix. It refuses bad indices, and row_number(i) names row
// i in that message, from 0.
template <class T>
Csr<T> checked_csr(IndexSpan starts, IndexSpan columns, std::span<const T> values,
                   const std::function<std::int64_t(std::int64_t)>& row_number, std::int64_t n);

// Sorts each row by column, and sums repeats in the order that they came in.
template <class T>
void sort_and_merge(const HostLists& lists, Csr<T>& csr);

}  // namespace foxgrid::detail
