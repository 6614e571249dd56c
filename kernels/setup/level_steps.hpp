// Set-up's steps that look at one level of multigrid. An item is a node, or a single row.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/integers.hpp"
#include "kernels/setup/block_rows.hpp"
#include "kernels/setup/item_tools.hpp"

namespace foxgrid::detail {

struct DiagonalFacts {
  double least;               // of the entries that count
  std::int64_t negative = 0;  // entries that clearly are
};

// Zero for an unknown whose entry is no more than `trace`.
struct InvertDiagonal {
  BlockRows a;
  bool may_be_definite;
  double trace;
  double* inverse;
  DiagonalFacts* facts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const BlockRow row = a.row(node);
    const std::int64_t place = count_below(static_cast<std::int32_t>(node), row.columns, row.count);
    const bool is_stored = place < row.count && row.columns[place] == node;
    for (std::int64_t i = 0; i < a.height; ++i) {
      const double diagonal = is_stored ? row.values[(place * a.height + i) * a.height + i] : 0;
      const double size = may_be_definite ? diagonal : std::fabs(diagonal);
      if (size < -1e6 * trace) count_one(&facts->negative);
      if (size > trace) keep_least(&facts->least, size);
      inverse[node * a.height + i] = size > trace ? 1 / diagonal : 0;
    }
  }
};

struct RowKinds {
  std::int64_t hubs = 0;
  // The rest are of a sample.
  std::int64_t linked = 0;
  std::int64_t with_negative_sum = 0;
  std::int64_t stretched = 0;
};

// Of a scalar matrix with a positive diagonal.
struct SurveyRows {
  BlockRows a;
  std::int64_t first_row;
  std::uint64_t sampled_below;  // a hash of the row's number
  std::int64_t usual_links;     // a hub has more
  RowKinds* kinds;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t number) const {
    const BlockRow row = a.row(number);
    if (row.count > usual_links) count_one(&kinds->hubs);
    if (scramble(first_row + number) > sampled_below) return;
    double diagonal = 0;
    double sum = 0;
    double lowest = 0;  // of the links
    double highest = 0;
    for (std::int64_t e = 0; e < row.count; ++e) {
      sum += row.values[e];
      if (row.columns[e] == number) {
        diagonal = row.values[e];
      } else {
        lowest = lesser(lowest, row.values[e]);
        highest = greater(highest, row.values[e]);
      }
    }
    if (lowest == highest) return;
    count_one(&kinds->linked);
    if (sum < -0.01 * diagonal) count_one(&kinds->with_negative_sum);
    // In a bilinear element the ratio tends to 1/2.
    if (highest > -0.4 * lowest) count_one(&kinds->stretched);
  }
};

// A step of Jacobi with momentum on A mode = 0, but for the rows where the mode is zero.
struct RelaxMode {
  BlockRows a;
  const double* inverse_diagonal;
  double step;
  double momentum;
  const double* mode;  // with the ghosts
  double* other;       // the mode before, and then the next

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    double sum = 0;
    for (std::int64_t e = a.starts[row], last = a.starts[row + 1]; e < last; ++e)
      sum += a.values[e] * mode[a.columns[e]];
    const double change = momentum * (mode[row] - other[row]) - step * inverse_diagonal[row] * sum;
    other[row] = mode[row] != 0 ? mode[row] + change : 0;
  }
};

// Random signs, times the root of the diagonal. Rows whose inverse is not positive are left zero.
template <class T>
struct MakeRandomLoad {
  const T* inverse_diagonal;
  std::int64_t first_row;
  T* inverse_roots;
  T* load;
  std::int64_t* left_out;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    if (inverse_diagonal[row] > 0) {
      inverse_roots[row] = std::sqrt(inverse_diagonal[row]);
      load[row] = (2 * static_cast<T>(scramble(first_row + row) & 1U) - 1) / inverse_roots[row];
    } else {
      count_one(left_out);
    }
  }
};

}  // namespace foxgrid::detail
