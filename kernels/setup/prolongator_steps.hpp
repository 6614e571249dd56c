// Set-up's steps that make smoothed aggregation's prolongator. An item is a node unless a step says
// more. Lists that are read at a node's neighbours have the ghosts too.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/setup/aggregation_steps.hpp"
#include "kernels/setup/small_cholesky.hpp"

namespace foxgrid::detail {

// In place of the local number of a node's aggregate.
inline constexpr std::int32_t no_column = INT32_MIN;

struct FlagOthersAggregates {
  const std::int64_t* aggregates;
  Range own;
  std::uint8_t* flags;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const std::int64_t number = aggregates[node];
    flags[node] = number != no_aggregate && (number < own.first || number >= own.last);
  }
};

struct NumberAggregatesLocally {
  const std::int64_t* aggregates;
  Range own;
  const std::int64_t* ghosts;
  LocalNumbers numbers;
  std::int32_t* columns;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const std::int64_t number = aggregates[node];
    if (number >= own.first && number < own.last) {
      columns[node] = static_cast<std::int32_t>(number - own.first);
    } else if (number == no_aggregate) {
      columns[node] = no_column;
    } else {
      columns[node] = numbers.ghost_at(static_cast<std::int32_t>(
          first_not_below(number, ghosts, numbers.lower + numbers.higher)));
    }
  }
};

struct CountMembers {
  const std::int32_t* columns;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    counts[node] = columns[node] != no_column ? 1 : 0;
  }
};

// An item is an aggregate. With B'B = L L' for its rows B of the modes, B L^-T is orthonormal and
// L' holds the coarse modes. A mode that the aggregate is too small for gets a column of zeros.
struct FactorModes {
  BlockRows members;  // B', by nodes
  double* scratch;
  double* inverses;  // L^-1
  double* coarse_modes;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t aggregate) const {
    const std::int64_t k = members.height;
    const BlockRow row = members.row(aggregate);
    double* gram = coarse_modes + aggregate * k * k;
    for (std::int64_t i = 0; i < k; ++i) {
      for (std::int64_t j = 0; j <= i; ++j) {
        double sum = 0;
        for (std::int64_t e = 0; e < row.count; ++e) {
          const double* block = row.values + e * k * members.width;
          for (std::int64_t u = 0; u < members.width; ++u)
            sum += block[i * members.width + u] * block[j * members.width + u];
        }
        gram[i * k + j] = sum;
      }
    }
    const CholeskyView cholesky{k, scratch + aggregate * k * k, inverses + aggregate * k * k};
    cholesky.factor(gram);
    for (std::int64_t i = 0; i < k; ++i) {
      for (std::int64_t j = 0; j < k; ++j) gram[i * k + j] = cholesky.l[j * k + i];
    }
  }
};

// A node's block of T, which is B L^-T.
struct OrthonormalizeModes {
  const double* modes;
  std::int64_t height;
  std::int64_t count;
  const std::int32_t* columns;
  const double* inverses;
  double* blocks;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    if (columns[node] == no_column) return;
    const double* inverse = inverses + columns[node] * count * count;
    for (std::int64_t row = node * height; row < (node + 1) * height; ++row) {
      for (std::int64_t j = 0; j < count; ++j) {
        double sum = 0;
        for (std::int64_t m = 0; m <= j; ++m)
          sum += modes[row * count + m] * inverse[j * count + m];
        blocks[row * count + j] = sum;
      }
    }
  }
};

// P = (I - damping D^-1 A) T
struct Smoothing {
  BlockRows a;
  const double* inverse_diagonal;
  const std::int32_t* column_at;  // of each node's aggregate
  double damping;                 // 0 leaves each row of P in one aggregate
  std::int64_t most_links;        // and so do more links than this, which would fill the next level

  [[nodiscard]] FOXGRID_HOST_DEVICE bool is_crowded(std::int64_t node) const {
    return a.starts[node + 1] - a.starts[node] > most_links;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE bool spreads(std::int64_t node) const {
    return damping > 0 && !is_crowded(node);
  }
};

// The distinct columns of a short row, in the order in which they are met. Whether one is new
// cannot be predicted, so that takes no branch unless two of them share their last bits.
class ColumnSlots {
 public:
  FOXGRID_HOST_DEVICE explicit ColumnSlots(std::int32_t* columns) : columns_(columns) {}

  [[nodiscard]] FOXGRID_HOST_DEVICE std::int32_t count() const { return count_; }

  // The column's place in the list, to which it is added if it is new.
  FOXGRID_HOST_DEVICE std::int32_t slot(std::int32_t column) {
    const std::uint32_t key = static_cast<std::uint32_t>(column) % 16;
    const auto is_known = static_cast<std::int32_t>(known_ >> key & 1U);
    known_ |= 1U << key;
    const auto hint = static_cast<std::int32_t>(hints_ >> 4 * key & 15U);
    std::int32_t place = count_ + ((hint - count_) & -is_known);
    if (((columns_[place] ^ column) & -is_known) != 0) {
      for (place = 0; place < count_ && columns_[place] != column;) ++place;
    }
    hints_ ^= static_cast<std::uint64_t>((hint ^ place) & 15) << 4 * key;
    columns_[place] = column;
    count_ += place == count_ ? 1 : 0;
    return place;
  }

 private:
  std::int32_t* columns_;
  std::int32_t count_ = 0;
  std::uint32_t known_ = 0;
  std::uint64_t hints_ = 0;  // for each key, the last four bits of its latest place
};

// The unsorted columns of a row of P, from the place of the node's first entry in A on.
struct ListReachedAggregates {
  Smoothing smoothing;
  std::int32_t* lists;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const BlockRow row = smoothing.a.row(node);
    const bool spreads = smoothing.spreads(node);
    ColumnSlots reached(lists + smoothing.a.starts[node]);
    for (std::int64_t e = 0; e < row.count; ++e) {
      const std::int32_t column = smoothing.column_at[spreads ? row.columns[e] : node];
      if (column != no_column) reached.slot(column);
    }
    counts[node] = reached.count();
  }
};

struct SmoothBlocks {
  Smoothing smoothing;
  const double* tentative;
  BlockRows p;
  double* values;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    if (p.height == 3 && p.width == 6) return smooth(3, 6, node);
    if (p.height == 6 && p.width == 6) return smooth(6, 6, node);
    smooth(p.height, p.width, node);
  }

  FOXGRID_HOST_DEVICE void smooth(std::int64_t height, std::int64_t width,
                                  std::int64_t node) const {
    const std::int64_t size = height * width;
    const BlockRow row = smoothing.a.row(node);
    const std::int32_t* columns = p.columns + p.starts[node];
    const auto count = static_cast<std::int32_t>(p.starts[node + 1] - p.starts[node]);
    double* blocks = values + p.starts[node] * size;
    for (std::int64_t v = 0; v < count * size; ++v) blocks[v] = 0;
    for (std::int64_t e = 0, last = smoothing.spreads(node) ? row.count : 0; e < last; ++e) {
      const std::int32_t column = smoothing.column_at[row.columns[e]];
      if (column == no_column) continue;
      add_product(height, width, row.values + e * height * height,
                  tentative + row.columns[e] * size,
                  blocks + count_below(column, columns, count) * size);
    }
    for (std::int32_t k = 0; k < count; ++k) {
      const bool is_own = columns[k] == smoothing.column_at[node];
      for (std::int64_t i = 0; i < height; ++i) {
        const double scale = smoothing.damping * smoothing.inverse_diagonal[node * height + i];
        for (std::int64_t v = i * width; v < (i + 1) * width; ++v)
          blocks[k * size + v] =
              (is_own ? tentative[node * size + v] : 0) - scale * blocks[k * size + v];
      }
    }
  }

  FOXGRID_HOST_DEVICE static void add_product(std::int64_t height, std::int64_t width,
                                              const double* __restrict left,
                                              const double* __restrict right,
                                              double* __restrict sum) {
    for (std::int64_t i = 0; i < height; ++i) {
      for (std::int64_t k = 0; k < height; ++k) {
        for (std::int64_t j = 0; j < width; ++j)
          sum[i * width + j] += left[i * height + k] * right[k * width + j];
      }
    }
  }
};

// An unsorted row of P for a scalar matrix with one mode, from the place of the node's first entry
// in A on.
//
// Weak links and small entries would widen every coarser level for little gain, and are left out.
// The rest of the row makes up for them, so that P still reproduces the mode. A node that is in no
// aggregate takes the value that its neighbours give it.
struct SmoothScalar {
  Smoothing smoothing;
  const std::uint8_t* is_strong;
  const double* mode;
  const double* coarse_mode;
  std::int32_t* lists;
  double* values;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t row) const {
    const std::int64_t first = smoothing.a.starts[row];
    const std::int32_t count = find_shares(row, lists + first, values + first);
    counts[row] = truncate(lists + first, values + first, count);
  }

  // Each aggregate's share of the mode. Returns how many have one.
  FOXGRID_HOST_DEVICE std::int32_t find_shares(std::int64_t number, std::int32_t* columns,
                                               double* shares) const {
    const BlockRow row = smoothing.a.row(number);
    const std::int32_t* column_at = smoothing.column_at;
    const double scale = -smoothing.inverse_diagonal[number];
    const auto pull = [&](std::int64_t e) { return scale * row.values[e] * mode[row.columns[e]]; };
    std::int32_t own = column_at[number];
    const double damping = own != no_column ? smoothing.damping : 1;
    if (damping == 0) {
      columns[0] = own;
      shares[0] = mode[number];
      return 1;
    }
    double strongest = 0;
    if (own != no_column) {
      for (std::int64_t e = 0; e < row.count; ++e) strongest = greater(strongest, pull(e));
    } else if (mode[number] != 0 && !smoothing.is_crowded(number)) {
      for (std::int64_t e = 0; e < row.count; ++e) {
        if (column_at[row.columns[e]] == no_column || pull(e) <= strongest) continue;
        strongest = pull(e);
        own = column_at[row.columns[e]];
      }
    }
    if (own == no_column) return 0;

    // The diagonal and the weak links count for the row's own aggregate. A link to a stiff
    // neighbour is weak for the aggregates, but the row still follows it.
    const std::uint8_t* strong = is_strong + smoothing.a.starts[number];
    const std::uint32_t spreads = smoothing.spreads(number) ? 1 : 0;
    double at_home = 0;
    std::int32_t leaving = 0;
    for (std::int64_t e = 0; e < row.count; ++e) {
      const double term = pull(e);
      const std::int32_t found = columns[leaving] = column_at[row.columns[e]];
      const std::uint32_t leaves = spreads & (strong[e] | std::uint32_t{2 * term > strongest}) &
                                   std::uint32_t{found != own} & std::uint32_t{found != no_column};
      shares[leaving] = term;
      at_home += zero_if(leaves, term);
      leaving += static_cast<std::int32_t>(leaves);
    }
    ColumnSlots reached(columns);
    for (std::int32_t k = 0; k < leaving; ++k) {
      const double term = shares[k];
      shares[k] = 0;
      shares[reached.slot(columns[k])] += damping * term;
    }
    columns[reached.count()] = own;
    shares[reached.count()] = mode[number] + damping * at_home;
    return reached.count() + 1;
  }

  // Turns the large shares into entries. Returns how many there are.
  FOXGRID_HOST_DEVICE std::int32_t truncate(std::int32_t* columns, double* shares,
                                            std::int32_t count) const {
    constexpr double least_share = 0.1;
    double largest = 0;
    double all = 0;
    for (std::int32_t k = 0; k < count; ++k) {
      largest = greater(largest, std::fabs(shares[k]));
      all += shares[k];
    }
    std::int32_t large = 0;
    double kept = 0;
    for (std::int32_t k = 0; k < count; ++k) {
      const std::int32_t column = columns[k];
      const double share = shares[k];
      const bool is_large = std::fabs(share) > least_share * largest;
      columns[large] = column;
      shares[large] = share;
      large += is_large ? 1 : 0;
      kept += share * static_cast<double>(is_large);
    }
    // Where the shares cancel, scaling them would not be a small change.
    const double scale = std::fabs(all - kept) < std::fabs(kept) ? all / kept : 1;
    for (std::int32_t k = 0; k < large; ++k)
      shares[k] = coarse_mode[columns[k]] > 0 ? scale * shares[k] / coarse_mode[columns[k]] : 0;
    return large;
  }
};

}  // namespace foxgrid::detail
