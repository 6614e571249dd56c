#include "sparse/csr.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/base/failure.hpp"
#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {

template <class T>
Csr<T> checked_csr(IndexSpan starts, IndexSpan columns, std::span<const T> values,
                   const std::function<std::int64_t(std::int64_t)>& row_number, std::int64_t n) {
  if (columns.size() != std::ssize(values)) {
    throw bad_input("size mismatch: {} columns, {} values", columns.size(), values.size());
  }
  const std::int64_t rows = starts.size() - 1;
  if (rows < 0 && values.empty()) return {};
  if (rows < 0 || starts[0] != starts.base() || starts[rows] != starts.base() + columns.size()) {
    throw bad_input("row_starts must run from {} to {}, for {} entries", starts.base(),
                    starts.base() + columns.size(), columns.size());
  }
  Csr<T> csr{std::vector<std::int64_t>(rows + 1),
             std::vector<std::int64_t>(columns.size()),
             {values.begin(), values.end()}};
  for (std::int64_t row = 1; row <= rows; ++row) {
    if (starts[row] < starts[row - 1])
      throw bad_input("row_starts decreases at row {}", row_number(row - 1) + 1);
    csr.starts[row] = starts[row] - starts.base();
  }
  for (std::int64_t e = 0; e < columns.size(); ++e) {
    if (columns[e] < columns.base() || columns[e] >= n + columns.base()) {
      const auto row =
          std::upper_bound(csr.starts.begin(), csr.starts.end(), e) - csr.starts.begin();
      throw bad_input(
          "row {} has the column index {}, but the ranks gave {} rows, so it must lie from {} to "
          "{}",
          row_number(row - 1) + 1, columns[e], n, columns.base(), n - 1 + columns.base());
    }
    csr.columns[e] = columns[e] - columns.base();
  }
  return csr;
}

namespace {

// Keeps the order of repeats.
template <class T>
void sort_row(std::span<std::int64_t> columns, std::span<T> values) {
  constexpr std::size_t short_row = 96;
  if (columns.size() <= short_row) {
    // Each entry's place is a count, which takes no branch that a shuffled row could upset.
    std::array<std::int64_t, short_row> old_columns;
    std::array<T, short_row> old_values;
    std::copy(columns.begin(), columns.end(), old_columns.begin());
    std::copy(values.begin(), values.end(), old_values.begin());
    for (std::size_t e = 0; e < columns.size(); ++e) {
      std::size_t place = 0;
      for (std::size_t other = 0; other < columns.size(); ++other) {
        place += old_columns[other] < old_columns[e] + (other < e ? 1 : 0) ? 1 : 0;
      }
      columns[place] = old_columns[e];
      values[place] = old_values[e];
    }
    return;
  }
  std::vector<std::pair<std::int64_t, T>> entries(columns.size());
  for (std::size_t e = 0; e < columns.size(); ++e) entries[e] = {columns[e], values[e]};
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (std::size_t e = 0; e < columns.size(); ++e) std::tie(columns[e], values[e]) = entries[e];
}

}  // namespace

template <class T>
void sort_and_merge(const HostLists& lists, Csr<T>& csr) {
  // Both are empty until there is a repeat.
  std::vector<std::uint8_t> is_head;  // of a run of repeats
  std::vector<std::int64_t> lengths;
  for (std::int64_t row = 0; row < csr.rows(); ++row) {
    const std::int64_t first = csr.starts[row];
    const std::int64_t last = csr.starts[row + 1];
    const auto end = csr.columns.begin() + last;
    if (std::adjacent_find(csr.columns.begin() + first, end, std::greater_equal()) == end) continue;

    sort_row(std::span(csr.columns).subspan(first, last - first),
             std::span(csr.values).subspan(first, last - first));
    for (auto e = first, head = first; e < last; ++e) {
      if (csr.columns[e] != csr.columns[head]) head = e;
      if (head == e) continue;
      if (is_head.empty()) {
        is_head.resize(csr.columns.size(), 1);
        lengths.resize(csr.starts.size());
        std::adjacent_difference(csr.starts.begin(), csr.starts.end(), lengths.begin());
      }
      csr.values[head] += csr.values[e];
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

template Csr<float> checked_csr(IndexSpan, IndexSpan, std::span<const float>,
                                const std::function<std::int64_t(std::int64_t)>&, std::int64_t);
template Csr<double> checked_csr(IndexSpan, IndexSpan, std::span<const double>,
                                 const std::function<std::int64_t(std::int64_t)>&, std::int64_t);
template void sort_and_merge(const HostLists&, Csr<float>&);
template void sort_and_merge(const HostLists&, Csr<double>&);

}  // namespace foxgrid::detail
