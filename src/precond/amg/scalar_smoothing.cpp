#include "precond/amg/scalar_smoothing.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/primitives/host_lists.hpp"
#include "sparse/row_sum.hpp"

namespace foxgrid::detail {
namespace {

// Collective.
template <class V>
WithGhosts<V> spread(const Runtime& runtime, const HaloPlan& halo, const LocalNumbering& numbering,
                     const std::vector<V>& own, V padding) {
  WithGhosts<V> all;
  agree(runtime.comm(), [&] {
    all = {numbering, padding};
    std::copy(own.begin(), own.end(), &all[0]);
  });
  all.fill(runtime.comm(), halo);
  return all;
}

constexpr std::int64_t no_column = INT64_MIN;

// Finds each aggregate's share of the mode in a row.
struct RowSmoother {
  void add(std::int32_t row, RowSum<1, 1>& shares) const {
    const std::int64_t first = a.starts[row];
    const std::int64_t last = a.starts[row + 1];
    const auto pull = [&, scale = -inverse_diagonal[row]](std::int64_t e) {
      return scale * a.values[e] * mode_at[a.columns[e]];
    };
    const bool is_crowded = last - first > smoothing.most_links;
    std::int64_t own = column_at[row];
    const double step = -(own != no_column ? smoothing.damping : 1) * inverse_diagonal[row];
    double strongest = 0;
    if (own != no_column) {
      for (std::int64_t e = first; e < last; ++e) strongest = std::max(strongest, pull(e));
    } else if (mode_at[row] != 0 && !is_crowded) {
      for (std::int64_t e = first; e < last; ++e) {
        if (column_at[a.columns[e]] == no_column || pull(e) <= strongest) continue;
        strongest = pull(e);
        own = column_at[a.columns[e]];
      }
    }
    if (own == no_column) return;

    // The diagonal and the weak links count for the row's own aggregate. A link to a stiff
    // neighbour is weak for the aggregates, but the row still follows it.
    const std::int64_t spreads = smoothing.damping > 0 && !is_crowded ? 1 : 0;
    shares.add(static_cast<std::int32_t>(own), mode_at[row]);
    for (std::int64_t e = first; e < last; ++e) {
      const std::int64_t follows =
          spreads & (strong[e] | static_cast<int>(2 * pull(e) > strongest));
      const std::int64_t column = column_at[row + follows * (a.columns[e] - row)];
      shares.add(static_cast<std::int32_t>(column != no_column ? column : own),
                 step * a.values[e] * mode_at[a.columns[e]]);
    }
  }

  const BlockMatrix& a;
  const std::uint8_t* strong;
  const double* inverse_diagonal;
  const double* mode_at;          // by local number, with the ghosts
  const std::int64_t* column_at;  // and so is this
  Smoothing smoothing;
};

// Turns rows of each aggregate's share of the mode into rows of P.
class Truncation {
 public:
  Truncation(BlockMatrix& p, const WithGhosts<double>& coarse_mode)
      : p_(p), coarse_mode_(&coarse_mode[0]), shares_(p.numbering, 0) {}

  void append(RowSum<1, 1>& row) {
    constexpr double least_share = 0.1;
    const std::span<std::int32_t> columns = row.columns();
    double* const shares = &shares_[0];
    double largest = 0;
    double all = 0;
    row.take([&](std::int32_t column, const double* share) {
      largest = std::max(largest, std::abs(shares[column] = *share));
      all += *share;
    });
    std::size_t count = 0;
    double kept = 0;
    for (const std::int32_t column : columns) {
      const bool is_large = std::abs(shares[column]) > least_share * largest;
      columns[count] = column;
      count += is_large ? 1 : 0;
      kept += shares[column] * static_cast<double>(is_large);
    }
    // Where the shares cancel, scaling them would not be a small change.
    const double scale = std::abs(all - kept) < std::abs(kept) ? all / kept : 1;
    sort_columns(columns.first(count));
    for (const std::int32_t column : columns.first(count)) {
      p_.columns.push_back(column);
      p_.values.push_back(coarse_mode_[column] > 0 ? scale * shares[column] / coarse_mode_[column]
                                                   : 0);
    }
    p_.starts.push_back(std::ssize(p_.columns));
  }

 private:
  BlockMatrix& p_;
  const double* coarse_mode_;
  WithGhosts<double> shares_;
};

}  // namespace

BlockMatrix smooth_scalar(const Runtime& runtime, const BlockMatrix& a,
                          const std::vector<double>& inverse_diagonal, Smoothing smoothing,
                          const Aggregates& aggregates, const std::vector<double>& mode,
                          const RowPartition& coarse, const std::vector<double>& coarse_mode) {
  const HaloPlan halo(runtime, a.cols, a.numbering);
  const WithGhosts<double> modes = spread(runtime, halo, a.numbering, mode, 0.0);
  WithGhosts<std::int64_t> column_of =
      spread(runtime, halo, a.numbering, aggregates.of_node, Aggregates::none);
  BlockMatrix p{a.rows, coarse};
  agree(runtime.comm(), [&] {
    const Range own = coarse.of(runtime.comm().rank());
    std::vector<std::int64_t> ghosts;
    for (const std::int64_t number : column_of.all()) {
      if (number != Aggregates::none && !own.contains(number)) ghosts.push_back(number);
    }
    p.numbering = LocalNumbering(runtime.host_lists(), own, ghosts);
    for (std::int64_t& number : column_of.all())
      number = number == Aggregates::none ? no_column : p.numbering.local(number);
  });
  const WithGhosts<double> coarse_modes =
      spread(runtime, HaloPlan(runtime, coarse, p.numbering), p.numbering, coarse_mode, 0.0);

  agree(runtime.comm(), [&] {
    reserve_large(p.starts, a.starts.size());
    reserve_large(p.columns, a.columns.size());
    reserve_large(p.values, a.values.size());
    RowSum<1, 1> shares(p.numbering, 1, 1);
    Truncation truncation(p, coarse_modes);
    const RowSmoother smoother{
        a, aggregates.strong.data(), inverse_diagonal.data(), &modes[0], &column_of[0], smoothing};
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      smoother.add(row, shares);
      truncation.append(shares);
    }
  });
  return p;
}

}  // namespace foxgrid::detail
