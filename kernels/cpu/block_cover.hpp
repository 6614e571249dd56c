// Covers the entries of nodes, which are three rows each, with 3x3 blocks from left to right.
// Blocks need no alignment, so it does not matter how ghosts are numbered.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {

struct BlockCover {
  std::vector<std::int64_t> starts{0};  // of each node's blocks
  std::vector<std::int32_t> columns;    // where each block begins
  std::vector<std::uint8_t> is_full;    // whether a node's blocks have all their entries
  std::vector<std::uint16_t> entries;   // of a block, unless its node is full: bit 3i + j for each

  void clear() {
    starts.resize(1);
    columns.clear();
    is_full.clear();
    entries.clear();
  }

  void add_node(const Sparsity& matrix, std::int64_t first_row) {
    std::array<Range, 3> rows;
    for (int i = 0; i < 3; ++i) rows[i] = entries_of(matrix.starts, first_row + i);
    is_full.push_back(try_full_blocks(matrix.columns.data(), rows) ? 1 : 0);
    if (is_full.back() == 0) add_any_blocks(matrix.columns.data(), rows);
    starts.push_back(std::ssize(columns));
  }

 private:
  bool try_full_blocks(const std::int32_t* all, const std::array<Range, 3>& rows) {
    const std::int64_t length = rows[0].size();
    if (length % 3 != 0 || rows[1].size() != length || rows[2].size() != length) return false;
    if (length == 0) return true;
    const std::int32_t* const row = all + rows[0].first;
    if (std::memcmp(row, row + length, 2 * length * sizeof *row) != 0) return false;
    columns.resize(starts.back() + length / 3);
    std::int32_t* const to = &columns[starts.back()];
    std::int32_t gaps = 0;
    for (std::int64_t k = 0; k < length / 3; ++k) {
      to[k] = row[3 * k];
      gaps |= row[3 * k + 2] - to[k] - 2;
    }
    if (gaps != 0) columns.resize(starts.back());
    return gaps == 0;
  }

  void add_any_blocks(const std::int32_t* all, std::array<Range, 3> left) {
    constexpr std::int32_t none = std::numeric_limits<std::int32_t>::max();
    entries.resize(columns.size());
    while (true) {
      std::int32_t start = none;
      for (const Range row : left) start = row.empty() ? start : std::min(start, all[row.first]);
      if (start == none) return;
      unsigned found = 0;
      for (int i = 0; i < 3; ++i) {
        for (Range& row = left[i]; !row.empty() && all[row.first] < start + 3; ++row.first)
          found |= 1U << static_cast<unsigned>(3 * i + all[row.first] - start);
      }
      columns.push_back(start);
      entries.push_back(static_cast<std::uint16_t>(found));
    }
  }
};

}  // namespace foxgrid::detail::cpu
