#include "sparse/csr.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/failure.hpp"
#include "kernels/host_lists.hpp"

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
void sort_and_merge(const HostLists& lists, Csr<T>& csr) {
  std::vector<std::pair<std::int64_t, T>> entries;
  std::vector<std::uint8_t> is_head;  // of a run of repeats; empty until there is one
  std::vector<std::int64_t> lengths(csr.starts.size());
  for (std::int64_t row = 0; row < csr.rows(); ++row) {
    const std::int64_t first = csr.starts[row];
    const std::int64_t last = csr.starts[row + 1];
    lengths[row + 1] = last - first;
    const auto end = csr.columns.begin() + last;
    if (std::adjacent_find(csr.columns.begin() + first, end, std::greater_equal()) == end) continue;

    entries.clear();
    for (auto e = first; e < last; ++e) entries.emplace_back(csr.columns[e], csr.values[e]);
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (auto e = first, head = first; e < last; ++e) {
      std::tie(csr.columns[e], csr.values[e]) = entries[e - first];
      if (csr.columns[e] != csr.columns[head]) head = e;
      if (head == e) continue;
      csr.values[head] += csr.values[e];
      is_head.resize(csr.columns.size(), 1);
      is_head[e] = 0;
      --lengths[row + 1];
    }
  }
  if (is_head.empty()) return;
  lists.keep_flagged(csr.columns, is_head);
  lists.keep_flagged(csr.values, is_head);
  lists.running_sum(lengths);
  csr.starts = std::move(lengths);
}

template Csr<float> checked_csr(std::span<const std::int64_t>, std::span<const std::int64_t>,
                                std::span<const float>, std::int64_t, std::int64_t);
template Csr<double> checked_csr(std::span<const std::int64_t>, std::span<const std::int64_t>,
                                 std::span<const double>, std::int64_t, std::int64_t);
template void sort_and_merge(const HostLists&, Csr<float>&);
template void sort_and_merge(const HostLists&, Csr<double>&);

}  // namespace foxgrid::detail
