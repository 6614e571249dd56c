#include "sparse/csr.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/failure.hpp"

namespace foxgrid::detail {

template <class T>
Csr<T> checked_csr(std::span<const std::int64_t> starts, std::span<const std::int64_t> columns,
                   std::span<const T> values, std::int64_t first_row, std::int64_t n) {
  if (columns.size() != values.size()) {
    throw bad_input("size mismatch: {} columns, {} values", columns.size(), values.size());
  }
  if (starts.empty() && columns.empty()) return {};
  if (starts.empty() || starts.front() != 0 || starts.back() != std::ssize(columns)) {
    throw bad_input("row_starts must run from 0 to the number of entries, which is {}",
                    columns.size());
  }
  const auto fall = std::adjacent_find(starts.begin(), starts.end(), std::greater());
  if (fall != starts.end()) {
    throw bad_input("row_starts decreases at row {}", first_row + (fall - starts.begin()) + 1);
  }
  for (std::int64_t e = 0; e < std::ssize(columns); ++e) {
    if (columns[e] >= 0 && columns[e] < n) continue;
    const auto row = std::upper_bound(starts.begin(), starts.end(), e) - starts.begin();
    throw bad_input(
        "row {} has the column index {}, but the ranks gave {} rows, so it must lie "
        "from 0 to {}",
        first_row + row, columns[e], n, n - 1);
  }
  return {{starts.begin(), starts.end()},
          {columns.begin(), columns.end()},
          {values.begin(), values.end()}};
}

template <class T>
void sort_and_merge(Csr<T>& csr) {
  std::vector<std::pair<std::int64_t, T>> entries;
  std::int64_t kept = 0;
  for (std::int64_t row = 0, first = 0; row < csr.rows(); ++row) {
    const std::int64_t last = csr.starts[row + 1];
    if (!std::is_sorted(csr.columns.begin() + first, csr.columns.begin() + last)) {
      entries.clear();
      for (auto e = first; e < last; ++e) entries.emplace_back(csr.columns[e], csr.values[e]);
      std::stable_sort(entries.begin(), entries.end(),
                       [](const auto& a, const auto& b) { return a.first < b.first; });
      for (auto e = first; e < last; ++e) {
        std::tie(csr.columns[e], csr.values[e]) = entries[e - first];
      }
    }
    for (auto e = first; e < last; ++e) {
      if (e > first && csr.columns[e] == csr.columns[kept - 1]) {
        csr.values[kept - 1] += csr.values[e];
      } else {
        csr.columns[kept] = csr.columns[e];
        csr.values[kept++] = csr.values[e];
      }
    }
    csr.starts[row + 1] = kept;
    first = last;
  }
  csr.columns.resize(kept);
  csr.values.resize(kept);
}

template Csr<float> checked_csr(std::span<const std::int64_t>, std::span<const std::int64_t>,
                                std::span<const float>, std::int64_t, std::int64_t);
template Csr<double> checked_csr(std::span<const std::int64_t>, std::span<const std::int64_t>,
                                 std::span<const double>, std::int64_t, std::int64_t);
template void sort_and_merge(Csr<float>&);
template void sort_and_merge(Csr<double>&);

}  // namespace foxgrid::detail
