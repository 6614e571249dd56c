// One rank's rows of a sparse matrix, on the host, with global columns.
#pragma once

#include <cstdint>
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
  void add(std::int64_t column, T value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { starts.push_back(std::ssize(columns)); }
};

// A copy of a caller's rows, which start at `first_row` of an n x n matrix. Refuses bad indices.
template <class T>
Csr<T> checked_csr(IndexSpan starts, IndexSpan columns, std::span<const T> values,
                   std::int64_t first_row, std::int64_t n);

// Sorts each row by column, and sums repeats in the order that they came in.
template <class T>
void sort_and_merge(const HostLists& lists, Csr<T>& csr);

}  // namespace foxgrid::detail
