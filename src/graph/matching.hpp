// The matching of rows to columns with the least total cost, by shortest augmenting paths, as Duff
// and Koster use it to put large entries on a diagonal.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace foxgrid::detail {

struct CostedEntry {
  std::int32_t column;
  std::int32_t cost;
};

struct Matching {
  // A permutation. Rows that no entry could match have the columns that were left over.
  std::vector<std::int32_t> column_of_row;
  // An entry costs at least the sum of its row's and its column's, and a matched one just that.
  std::vector<std::int64_t> row_duals;
  std::vector<std::int64_t> column_duals;
};

// Of a square matrix in CSR. The search starts from these duals of the rows, and where it has the
// choice it takes the diagonal.
Matching cheapest_matching(std::span<const std::int64_t> starts,
                           std::span<const CostedEntry> entries,
                           std::vector<std::int64_t> row_duals);

}  // namespace foxgrid::detail
