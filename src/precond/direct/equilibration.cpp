#include "precond/direct/equilibration.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "graph/matching.hpp"
#include "mpi/whole_list.hpp"

namespace foxgrid::detail {
namespace {

// A cost is -log2 |value| in these units. It is read from the bits, so every machine has the same.
constexpr int cost_bits = 6;
constexpr std::int32_t octave = 1 << cost_bits;

std::int32_t cost_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  return 1023 * octave - static_cast<std::int32_t>(bits >> (52U - cost_bits));
}

template <class T>
std::int16_t exponent_for(std::int64_t cost) {
  constexpr std::int64_t limit = std::numeric_limits<T>::max_exponent - 2;
  return static_cast<std::int16_t>(std::clamp((cost + octave / 2) >> cost_bits, -limit, limit));
}

template <class T>
T largest_in(const RowMatrix<T>& a, std::int32_t row) {
  T largest = 0;
  for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e)
    largest = std::max(largest, std::abs(a.values[e]));
  return largest;
}

// A stronger diagonal than this is better left in place, as that of strong convection is.
template <class T>
bool is_weak(const RowMatrix<T>& a, std::int32_t row) {
  return 256 * std::abs(a.diagonal(row)) <= largest_in(a, row);
}

template <class T>
Equilibration by_diagonal(const Communicator& comm, const RowMatrix<T>& a, T factor,
                          Pivoting pivoting) {
  const bool is_symmetric = pivoting != Pivoting::general;
  std::vector<std::int16_t> own;
  agree(comm, [&] {
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      T size = a.diagonal(row);
      if (pivoting != Pivoting::none && is_weak(a, row)) size = largest_in(a, row);
      own.push_back(
          exponent_for<T>(size == 0 ? 0 : cost_of(double{factor} * size) / (is_symmetric ? 2 : 1)));
    }
  });
  Equilibration result{on_all_ranks(comm, std::move(own)), {}, {}};
  agree(comm, [&] {
    result.column_exponents = result.row_exponents;
    if (!is_symmetric) std::fill(result.column_exponents.begin(), result.column_exponents.end(), 0);
  });
  return result;
}

// The nonzeros of a whole matrix.
struct Costs {
  std::vector<std::int64_t> starts;
  std::vector<CostedEntry> entries;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(starts.size() - 1); }
  [[nodiscard]] std::span<const CostedEntry> of(std::int32_t row) const {
    return std::span(entries).subspan(starts[row], starts[row + 1] - starts[row]);
  }
  [[nodiscard]] const CostedEntry* find(std::int32_t row, std::int32_t column) const {
    const std::span<const CostedEntry> all = of(row);
    const auto found = std::partition_point(
        all.begin(), all.end(), [&](CostedEntry entry) { return entry.column < column; });
    return found != all.end() && found->column == column ? &*found : nullptr;
  }
};

// Collective. They are empty but on rank 0.
template <class T>
Costs gather_costs(const Runtime& runtime, const RowMatrix<T>& a, T factor) {
  const Communicator& comm = runtime.comm();
  const auto all = static_cast<double>(comm.reduced(a.starts.back(), MPI_SUM));
  runtime.require_memory(comm.rank() == 0 ? 2 * all * sizeof(CostedEntry) : 0,
                         "the matching of a factorization", "use a node with more memory");
  Costs own;
  agree(comm, [&] {
    if (comm.rank() == 0) own.starts.push_back(0);
    reserve_large(own.entries, a.values.size());
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      const std::int64_t before = std::ssize(own.entries);
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        if (a.values[e] == 0) continue;
        own.entries.push_back({static_cast<std::int32_t>(a.numbering.global(a.columns[e])),
                               cost_of(double{factor} * a.values[e])});
      }
      own.starts.push_back(std::ssize(own.entries) - before);
    }
  });
  Costs costs{on_first_rank(comm, std::move(own.starts)),
              on_first_rank(comm, std::move(own.entries))};
  std::partial_sum(costs.starts.begin(), costs.starts.end(), costs.starts.begin());
  return costs;
}

// Each row's largest entry, or for a symmetric matrix half of its diagonal's exponent. A row
// without a diagonal then gets its largest entry to 1 beside the others.
std::vector<std::int64_t> first_duals(const Costs& costs, bool is_symmetric) {
  constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> halves(costs.size(), unknown);
  for (std::int32_t row = 0; row < costs.size() && is_symmetric; ++row) {
    if (const CostedEntry* diagonal = costs.find(row, row)) halves[row] = diagonal->cost / 2;
  }
  std::vector<std::int64_t> duals(costs.size());
  for (std::int32_t row = 0; row < costs.size(); ++row) {
    std::int64_t least = unknown;
    for (const auto [column, cost] : costs.of(row)) {
      const std::int64_t half = halves[column] == unknown ? cost / 2 : halves[column];
      least = std::min(least, is_symmetric ? cost - half : cost);
    }
    duals[row] = least == unknown ? 0 : least;
  }
  return duals;
}

// Cuts the matching's cycles into pairs of neighbours (Duff and Pralet).
std::vector<Partnership> find_partners(const Costs& costs, const Matching& matching) {
  const auto is_weak = [&](std::int32_t i) {
    constexpr std::int64_t weakest = std::int64_t{6} * octave;
    const CostedEntry* diagonal = costs.find(i, i);
    return diagonal == nullptr ||
           diagonal->cost - matching.row_duals[i] - matching.column_duals[i] > weakest;
  };
  std::vector<Partnership> found;
  std::vector<std::uint8_t> is_seen(costs.size());
  std::vector<std::int32_t> cycle;
  for (std::int32_t first = 0; first < costs.size(); ++first) {
    cycle.clear();
    for (std::int32_t i = first; std::exchange(is_seen[i], 1) == 0; i = matching.column_of_row[i])
      cycle.push_back(i);
    // An odd cycle leaves out its last, which had better be strong.
    const auto strong = std::find_if_not(cycle.begin(), cycle.end(), is_weak);
    if (strong != cycle.end()) std::rotate(cycle.begin(), strong + 1, cycle.end());
    for (std::size_t i = 0; i + 1 < cycle.size(); i += 2) {
      const std::int32_t p = cycle[i];
      const std::int32_t q = cycle[i + 1];
      if (costs.find(p, q) == nullptr || !(is_weak(p) || is_weak(q))) continue;
      found.push_back(is_weak(p) ? Partnership{p, q, is_weak(q)} : Partnership{q, p, false});
    }
    if (cycle.size() > 1 && cycle.size() % 2 == 1 && is_weak(cycle.back()))
      found.push_back({cycle.back(), cycle.front(), false});
  }
  return found;
}

template <class T>
Equilibration by_matching(const Costs& costs, bool is_symmetric) {
  Matching matching =
      cheapest_matching(costs.starts, costs.entries, first_duals(costs, is_symmetric));
  Equilibration result;
  for (std::int32_t i = 0; i < costs.size(); ++i) {
    const std::int64_t row = matching.row_duals[i];
    const std::int64_t column = matching.column_duals[i];
    result.row_exponents.push_back(exponent_for<T>(is_symmetric ? (row + column) / 2 : row));
    result.column_exponents.push_back(exponent_for<T>(is_symmetric ? (row + column) / 2 : column));
  }
  if (is_symmetric) {
    result.hints.partnerships = find_partners(costs, matching);
  } else if (!std::is_sorted(matching.column_of_row.begin(), matching.column_of_row.end())) {
    result.hints.row_targets = std::move(matching.column_of_row);
  }
  return result;
}

}  // namespace

void require_factorable(std::int64_t rows) {
  constexpr std::int64_t most_rows = std::int64_t{1} << 30;
  if (rows > most_rows)
    throw refusal("{} rows are more than a factorization's limit of {}; use CG", rows, most_rows);
}

template <class T>
Preparation likely_preparation(const Communicator& comm, const RowMatrix<T>& a, Pivoting pivoting) {
  if (pivoting == Pivoting::none) return Preparation::diagonal;
  std::int32_t row = 0;
  while (row < a.local_rows() && !is_weak(a, row)) ++row;
  return comm.any(row < a.local_rows()) ? Preparation::matching : Preparation::diagonal;
}

template <class T>
Equilibration equilibrate(const Runtime& runtime, const RowMatrix<T>& a, T factor,
                          Pivoting pivoting, Preparation how) {
  const Communicator& comm = runtime.comm();
  require_factorable(a.partition.total());
  if (how == Preparation::diagonal) return by_diagonal(comm, a, factor, pivoting);
  const Costs costs = gather_costs(runtime, a, factor);
  Equilibration result;
  agree(comm, [&] {
    if (comm.rank() == 0) result = by_matching<T>(costs, pivoting != Pivoting::general);
  });
  share_from_first_rank(comm, result.row_exponents);
  share_from_first_rank(comm, result.column_exponents);
  share_from_first_rank(comm, result.hints.row_targets);
  share_from_first_rank(comm, result.hints.partnerships);
  return result;
}

template Preparation likely_preparation(const Communicator&, const RowMatrix<float>&, Pivoting);
template Equilibration equilibrate(const Runtime&, const RowMatrix<float>&, float, Pivoting,
                                   Preparation);
template Preparation likely_preparation(const Communicator&, const RowMatrix<double>&, Pivoting);
template Equilibration equilibrate(const Runtime&, const RowMatrix<double>&, double, Pivoting,
                                   Preparation);

}  // namespace foxgrid::detail
