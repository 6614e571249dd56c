// Set-up's steps that give a sparse matrix another form. An item is a row unless a step says more.
#pragma once

#include <cstdint>

#include "kernels/setup/block_rows.hpp"
#include "kernels/setup/item_tools.hpp"

namespace foxgrid::detail {

// Closes the gaps between rows that were made with room to spare.
struct PackRows {
  const std::int64_t* from_starts;  // null if each has room for one entry
  std::int64_t stride;              // between two rows' starts
  const std::int32_t* from_columns;
  const double* from_values;
  std::int64_t block_values;
  bool sorts;  // rows that are short, and have at most one value to an entry
  const std::int64_t* starts;
  std::int32_t* columns;
  double* values;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    const std::int64_t from = from_starts != nullptr ? from_starts[row * stride] : row;
    const std::int64_t to = starts[row];
    const std::int64_t count = starts[row + 1] - to;
    if (sorts) {
      for (std::int64_t e = from; e < from + count; ++e) {
        const std::int64_t place = to + count_below(from_columns[e], from_columns + from, count);
        columns[place] = from_columns[e];
        if (block_values > 0) values[place] = from_values[e];
      }
      return;
    }
    for (std::int64_t e = 0; e < count; ++e) columns[to + e] = from_columns[from + e];
    for (std::int64_t v = 0; v < count * block_values; ++v)
      values[to * block_values + v] = from_values[from * block_values + v];
  }
};

// An item is a place in `rows`.
struct MeasureListedRows {
  const std::int64_t* starts;
  const std::int32_t* rows;
  std::int64_t* firsts;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const {
    firsts[i] = starts[rows[i]];
    counts[i] = starts[rows[i] + 1] - firsts[i];
  }
};

struct FlagRowsWithGhosts {
  BlockRows a;
  LocalNumbers numbers;
  std::uint8_t* flags;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t number) const {
    const BlockRow row = a.row(number);
    flags[number] =
        row.count > 0 && (row.columns[0] < 0 || row.columns[row.count - 1] >= numbers.own);
  }
};

struct CountUsesOfGhosts {
  BlockRows a;
  LocalNumbers numbers;
  std::int64_t* uses;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t number) const {
    const BlockRow row = a.row(number);
    for (std::int64_t e = 0; e < row.count && row.columns[e] < 0; ++e)
      count_one(uses + numbers.ghost_index(row.columns[e]));
    for (std::int64_t e = row.count - 1; e >= 0 && row.columns[e] >= numbers.own; --e)
      count_one(uses + numbers.ghost_index(row.columns[e]));
  }
};

// The terms of a row of a product, which bound its entries and its work.
struct CountTerms {
  BlockRows left;
  RowsWithGhosts right;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    std::int64_t terms = 0;
    for (std::int64_t e = left.starts[row], last = left.starts[row + 1]; e < last; ++e)
      terms += right.row(left.columns[e]).count;
    counts[row] = terms;
  }
};

// Transposing, first and second pass. An item is a place among the rows and their ghosts. Each
// entry in one of the rank's own columns takes a turn there, and in the second pass leaves its key.
struct DealToColumns {
  static constexpr std::int64_t places_in_row = std::int64_t{1} << 31;

  RowsWithGhosts a;
  LocalNumbers columns;
  std::int64_t* counts;  // of the columns, and in the second pass their starts
  std::int32_t* turns;   // of the own rows' entries, and then of the ghosts'
  std::int64_t* keys;    // null in the first pass

  FOXGRID_HOST_DEVICE void operator()(std::int64_t place) const {
    const std::int32_t number = a.numbers.at(place);
    const BlockRow row = a.row(number);
    std::int32_t* const turn =
        turns + (a.numbers.owns(number)
                     ? row.columns - a.own.columns
                     : a.own.starts[a.numbers.own] + (row.columns - a.ghosts.columns));
    for (std::int64_t e = 0; e < row.count; ++e) {
      if (!columns.owns(row.columns[e])) continue;
      if (keys == nullptr) {
        turn[e] = static_cast<std::int32_t>(count_one(counts + row.columns[e]));
      } else {
        keys[counts[row.columns[e]] + turn[e]] = place * places_in_row + e;
      }
    }
  }
};

// The turns came in any order, so the keys are sorted.
struct FillTransposedRow {
  RowsWithGhosts a;
  const std::int64_t* starts;
  std::int64_t* keys;
  std::int32_t* columns;
  double* values;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    const std::int64_t height = a.own.width;
    const std::int64_t width = a.own.height;
    const std::int64_t first = starts[row];
    const std::int64_t last = starts[row + 1];
    sort_items(keys + first, last - first);
    for (std::int64_t e = first; e < last; ++e) {
      columns[e] = a.numbers.at(keys[e] / DealToColumns::places_in_row);
      const double* from =
          a.row(columns[e]).values + keys[e] % DealToColumns::places_in_row * height * width;
      if (height * width == 1) {
        values[e] = *from;
        continue;
      }
      for (std::int64_t i = 0; i < height; ++i) {
        for (std::int64_t j = 0; j < width; ++j)
          values[(e * height + i) * width + j] = from[j * height + i];
      }
    }
  }
};

}  // namespace foxgrid::detail
