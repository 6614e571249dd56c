#include "setup/scaling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "setup/matrix_properties.hpp"

namespace foxgrid::detail {
namespace {

// A penalty is at least 2^this times the rest of its row, and the typical diagonal entry. Even a
// mild one would let an error of that many times the tolerance pass.
constexpr int penalty_bits = 8;

template <class T>
bool dwarfs_its_row(const RowStatistics<T>& statistics, std::size_t row) {
  return std::abs(statistics.diagonal[row]) / (1 << penalty_bits) >= statistics.largest_other[row];
}

// std::ilogb, without a call where the value is a normal double.
int exponent_of(double value) {
  const auto biased = static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52U & 0x7ffU);
  return biased > 0 ? biased - 1023 : std::ilogb(value);
}

// Collective. The median binary exponent of the diagonal. Rows that may be penalties count only
// if there are no others, since in a small mesh most nodes can be on the boundary.
template <class T>
int typical_exponent(const Communicator& comm, const RowStatistics<T>& statistics) {
  constexpr int lowest = std::numeric_limits<T>::min_exponent - std::numeric_limits<T>::digits - 1;
  constexpr int range = std::numeric_limits<T>::max_exponent - lowest;
  for (const bool all_rows : {false, true}) {
    std::vector<std::int64_t> counts(range);
    for (std::size_t row = 0; row < statistics.diagonal.size(); ++row) {
      if (all_rows || !dwarfs_its_row(statistics, row))
        ++counts[exponent_of(statistics.diagonal[row]) - lowest];
    }
    comm.reduce(std::span(counts), MPI_SUM);
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    if (counts.back() == 0) continue;
    const auto median = std::lower_bound(counts.begin(), counts.end(), (counts.back() + 1) / 2);
    return lowest + static_cast<int>(median - counts.begin());
  }
  return 0;
}

// Collective. As near to -typical as keeps the factor normal and the largest entry finite.
template <class T>
int scaling_exponent(const Communicator& comm, const RowStatistics<T>& statistics, int typical) {
  constexpr int limit = std::numeric_limits<T>::max_exponent - 2;
  T largest = std::numeric_limits<T>::min();
  for (std::size_t row = 0; row < statistics.diagonal.size(); ++row)
    largest = std::max(largest,
                       std::max(std::abs(statistics.diagonal[row]), statistics.largest_other[row]));
  const int headroom = limit - 4 - std::ilogb(comm.reduced(largest, MPI_MAX));
  return std::clamp(std::min(-typical, headroom), -limit, limit);
}

// Collective.
template <class T>
void weigh_penalties(const Communicator& comm, const RowStatistics<T>& statistics, int typical,
                     Scaling<T>& scaling) {
  const auto excess_of = [&](std::size_t row) {
    const int excess = exponent_of(statistics.diagonal[row]) - typical;
    return excess >= penalty_bits && dwarfs_its_row(statistics, row) ? excess : 0;
  };
  const std::size_t rows = statistics.diagonal.size();
  std::int64_t count = 0;
  for (std::size_t row = 0; row < rows; ++row) count += excess_of(row) > 0 ? 1 : 0;
  scaling.penalty_rows = comm.reduced(count, MPI_SUM);
  if (scaling.penalty_rows == 0) return;
  agree(comm, [&] { scaling.weights.assign(rows, 1); });
  for (std::size_t row = 0; row < rows; ++row) {
    if (const int excess = excess_of(row); excess > 0)
      scaling.weights[row] = std::ldexp(T{1}, -excess);
  }
}

}  // namespace

template <class T>
Scaling<T> choose_scaling(const Communicator& comm, const RowPartition& rows,
                          const RowStatistics<T>& statistics, bool divides, bool negates) {
  const int typical = typical_exponent(comm, statistics);
  Scaling<T> scaling;
  scaling.negates = negates;
  scaling.exponent = scaling_exponent(comm, statistics, typical);
  weigh_penalties(comm, statistics, typical, scaling);
  if (const auto row =
          first_row_where(comm, rows, scaling.weights, [](T w) { return !std::isnormal(w); })) {
    throw refusal("the diagonal in row {} is too large beside the others for {}", *row + 1,
                  precision_name<T>);
  }
  agree(comm, [&] {
    scaling.inverse_diagonal.reserve(round_up(std::ssize(statistics.diagonal), leaf_unit));
    scaling.inverse_diagonal = statistics.diagonal;
  });
  const T factor = scaling.factor();
  for (T& value : scaling.inverse_diagonal) value = 1 / (factor * value);
  if (const auto row = first_row_where(comm, rows, scaling.inverse_diagonal,
                                       [&](T value) { return divides && !std::isfinite(value); })) {
    throw refusal("the diagonal in row {} is too small beside the others for {}", *row + 1,
                  precision_name<T>);
  }
  return scaling;
}

template <class T>
RowSizes<T> measure_rows(const Communicator& comm, const Scaling<T>& scaling,
                         const std::vector<T>& largest_other) {
  // Closer sizes cannot part the two residuals by enough to matter.
  constexpr double even_ratio = 16;
  RowSizes<T> sizes;
  agree(comm, [&] { sizes.equilibration.resize(scaling.inverse_diagonal.size()); });
  const T factor = std::abs(scaling.factor());
  std::array<T, 3> most{};  // of the equilibration, of its inverse, and of the inverse diagonal
  for (std::size_t row = 0; row < largest_other.size(); ++row) {
    const T inverse = std::abs(scaling.inverse_diagonal[row]);
    const T size =
        std::max({1 / inverse, factor * largest_other[row], std::numeric_limits<T>::min()});
    sizes.equilibration[row] = 1 / size;
    most = {std::max(most[0], 1 / size), std::max(most[1], size),
            std::max(most[2], largest_other[row] > 0 ? inverse : 0)};
  }
  comm.reduce(std::span<T>(most), MPI_MAX);
  sizes.are_uneven = most[0] * most[1] > even_ratio;
  sizes.least_diagonal = most[2] > 0 ? 1 / most[2] : 1;
  return sizes;
}

template RowSizes<float> measure_rows(const Communicator&, const Scaling<float>&,
                                      const std::vector<float>&);
template RowSizes<double> measure_rows(const Communicator&, const Scaling<double>&,
                                       const std::vector<double>&);
template Scaling<float> choose_scaling(const Communicator&, const RowPartition&,
                                       const RowStatistics<float>&, bool, bool);
template Scaling<double> choose_scaling(const Communicator&, const RowPartition&,
                                        const RowStatistics<double>&, bool, bool);

}  // namespace foxgrid::detail
