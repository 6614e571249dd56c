#include "setup/sparse_system.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "kernels/base/large_lists.hpp"
#include "kernels/base/weighted_share.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "setup/entry_checks.hpp"
#include "sparse/sparse_operator.hpp"
#include "sparse/vendor_operator.hpp"

namespace foxgrid::detail {
namespace {

// An entry whose mirror lies on another rank.
struct CrossingEntry {
  std::int64_t row;
  std::int64_t col;
  double value;
  double row_diagonal;
};

template <class T>
T entry_at(const RowMatrix<T>& a, std::int32_t local_row, std::int64_t global_col) {
  const auto last = a.columns.begin() + a.starts[local_row + 1];
  const auto found = std::partition_point(
      a.columns.begin() + a.starts[local_row], last,
      [&](std::int32_t column) { return a.numbering.global(column) < global_col; });
  if (found == last || a.numbering.global(*found) != global_col) return 0;
  return a.values[found - a.columns.begin()];
}

// Calls body(rows) on the rank's threads, which get about as many entries each.
template <class Body>
void share_rows(const Runtime& runtime, const RowPattern& a, const Body& body) {
  runtime.host_lists().on_threads(a.starts.back() * 12, [&](int thread, int threads) {
    body(weighted_share(a.starts.data(), a.local_rows(), thread, threads));
  });
}

// The same for an entry and its mirror, and 0 for a zero. Each key is a hash of a row's number.
inline std::uint64_t hash_of_entry(std::uint64_t row_key, std::uint64_t col_key,
                                   std::uint64_t bits) {
  const std::uint64_t place = row_key * col_key;
  __extension__ const auto product = static_cast<unsigned __int128>(place) * bits;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

// A matrix that is not symmetric mostly shows it in a few rows.
template <class T>
SymmetryCheck sample_symmetry(const RowMatrix<T>& a, std::span<const T> diagonal) {
  constexpr std::int32_t samples = 64;
  AsymmetrySearch<T> search;
  for (std::int32_t row = 0; row < a.local_rows(); row += 1 + a.local_rows() / samples) {
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      const std::int32_t col = a.columns[e];
      if (!a.numbering.owns(col)) continue;
      search.compare(a.numbering.global(row), a.numbering.global(col), a.values[e], a.at(col, row),
                     diagonal[row], diagonal[col]);
    }
  }
  return search.result();
}

// Compares the entries of some rows with their mirrors, and lists those whose mirrors lie on other
// ranks. Each entry above the diagonal looks for its own. The rows come in order, so that search
// goes on where the last one stopped, and what it passes over has no mirror among these rows.
template <class T>
SymmetryCheck compare_mirrors(const RowMatrix<T>& a, Range rows, std::span<const T> diagonal,
                              std::vector<CrossingEntry>& crossing) {
  AsymmetrySearch<T> search;
  std::vector<std::int64_t> cursors;
  reserve_large(cursors, rows.size());
  cursors.assign(a.starts.begin() + rows.first, a.starts.begin() + rows.last);
  const std::int32_t* const columns = a.columns.data();
  const T* const values = a.values.data();
  const auto compare = [&](std::int32_t row, std::int64_t e, T mirror) {
    if (mirror == values[e]) return;
    search.compare(a.numbering.global(row), a.numbering.global(columns[e]), values[e], mirror,
                   diagonal[row], diagonal[columns[e]]);
  };
  const auto unmatched = [&](std::int32_t row, std::int64_t e) {
    const std::int32_t col = columns[e];
    if (a.numbering.owns(col)) return compare(row, e, rows.contains(col) ? 0 : a.at(col, row));
    crossing.push_back(
        {a.numbering.global(row), a.numbering.global(col), values[e], diagonal[row]});
  };
  for (auto row = static_cast<std::int32_t>(rows.first); row < rows.last; ++row) {
    for (std::int64_t e = cursors[row - rows.first], last = a.starts[row + 1]; e < last; ++e) {
      const std::int32_t col = columns[e];
      if (col == row) continue;
      if (col < row || col >= rows.last) {
        unmatched(row, e);
        continue;
      }
      std::int64_t& m = cursors[col - rows.first];
      const std::int64_t end = a.starts[col + 1];
      for (; m < end && columns[m] < row; ++m) unmatched(col, m);
      compare(row, e, m < end && columns[m] == row ? values[m++] : 0);
    }
  }
  return search.result();
}

}  // namespace

// New values pass through this loop at every update, so it has no branch on them. It compares the
// bits of magnitudes, among which those of NaN and Inf are the highest.
template <class T>
RowStatistics<T> SparseSystem<T>::row_statistics() const {
  using Bits = BitsOf<T>;
  constexpr Bits magnitude_mask = ~Bits{0} >> 1U;
  RowStatistics<T> statistics;
  const WithGhosts<std::uint64_t> hashed =
      hashed_numbers(runtime_.comm(), a_.numbering, a_.local_rows());
  std::mutex merging;
  const auto survey = [&](Range rows) {
    const std::int64_t first_row = a_.partition.of(runtime_.comm().rank()).first;
    const std::int32_t* const columns = a_.columns.data();
    const T* const values = a_.values.data();
    const std::uint64_t* const keys = &hashed[0];
    std::uint64_t asymmetry = 0;
    std::int64_t below = 0;
    std::int64_t others = 0;
    std::uint64_t checksum = 0;
    for (auto row = static_cast<std::int32_t>(rows.first); row < rows.last; ++row) {
      Bits largest = 0;
      Bits diagonal = 0;
      std::uint64_t sum = 0;
      for (std::int64_t e = a_.starts[row], last = a_.starts[row + 1]; e < last; ++e) {
        const auto bits = std::bit_cast<Bits>(values[e] + 0);
        const std::int64_t col = columns[e];
        const Bits other = bits & (Bits{0} - (col != row ? 1 : 0));
        const std::int64_t if_below = (col - row) >> 63U;
        const std::int64_t counts = other != 0 ? 1 : 0;
        sum += bits;
        diagonal += bits - other;
        largest = std::max<Bits>(largest, other & magnitude_mask);
        others += counts;
        below += counts & if_below;
        asymmetry += (hash_of_entry(keys[row], keys[col], other) ^ if_below) - if_below;
      }
      statistics.diagonal[row] = std::bit_cast<T>(diagonal);
      statistics.largest_other[row] = std::bit_cast<T>(largest);
      checksum += hash_pair(user_rows_.empty() ? first_row + row : user_rows_[row], sum);
      if (std::isfinite(std::bit_cast<T>(std::max(largest, diagonal & magnitude_mask)))) continue;
      for (std::int64_t e = a_.starts[row]; e < a_.starts[row + 1]; ++e)
        require_finite(values[e], "the matrix", first_row + row, a_.numbering.global(columns[e]));
    }
    const std::lock_guard lock(merging);
    statistics.below += below;
    statistics.above += others - below;
    statistics.checksum += checksum;
    statistics.asymmetry += asymmetry;
  };
  agree(runtime_.comm(), [&] {
    resize_large(statistics.diagonal, a_.local_rows());
    resize_large(statistics.largest_other, a_.local_rows());
    share_rows(runtime_, a_, survey);
  });
  return statistics;
}

// A matrix that is not symmetric to the bit has a chance of about 2^-60 that its hashes cancel.
// No pair can fail the search's test if even the least diagonal entry excuses its difference.
template <class T>
SymmetryCheck SparseSystem<T>::check_symmetry(const RowStatistics<T>& statistics,
                                              bool finds_first) const {
  const Communicator& comm = runtime_.comm();
  const std::span<const T> diagonal = statistics.diagonal;
  if (comm.reduced(statistics.asymmetry, MPI_SUM) == 0) return {};
  if (!finds_first) {
    const SymmetryCheck sampled = sample_symmetry(a_, diagonal);
    if (comm.any(sampled.first.has_value())) return sampled;
  }
  if (pairs_ == nullptr) return search_asymmetry(diagonal);
  if (!*pairs_) pairs_->emplace(runtime_, a_);
  const T difference =
      comm.reduced((*pairs_)->largest_difference<T>(runtime_.host_lists(), a_.values), MPI_MAX);
  T least = std::numeric_limits<T>::max();
  for (const T value : diagonal) least = std::min(least, std::abs(value));
  if (difference > AsymmetrySearch<T>::tolerance * comm.reduced(least, MPI_MIN))
    return search_asymmetry(diagonal);
  return {.first = std::nullopt, .exact = false};
}

template <class T>
SymmetryCheck SparseSystem<T>::search_asymmetry(std::span<const T> diagonal) const {
  const Communicator& comm = runtime_.comm();
  AsymmetrySearch<T> search;
  std::vector<CrossingEntry> crossing;
  std::mutex merging;
  agree(comm, [&] {
    share_rows(runtime_, a_, [&](Range rows) {
      std::vector<CrossingEntry> own;
      const SymmetryCheck found = compare_mirrors(a_, rows, diagonal, own);
      const std::lock_guard lock(merging);
      search.merge(found);
      if (crossing.empty()) std::swap(crossing, own);
      crossing.insert(crossing.end(), own.begin(), own.end());
    });
  });
  const auto mirror_owner = [&](const CrossingEntry& entry) {
    return a_.partition.owner(entry.col);
  };
  for (const CrossingEntry& entry : deliver(comm, crossing, mirror_owner).items) {
    const std::int32_t row = a_.numbering.local(entry.col);
    search.compare(entry.row, entry.col, entry.value, entry_at(a_, row, entry.row),
                   entry.row_diagonal, diagonal[row]);
  }
  return search.result();
}

template <class T>
std::unique_ptr<Operator<T>> SparseSystem<T>::make_operator(T factor, SparseLayoutOptions layout,
                                                            Kernel /*kernel*/) const {
  return make_sparse_operator<T>(runtime_, a_, factor, layout);
}

template <class T>
std::unique_ptr<VendorOperator<T>> SparseSystem<T>::make_vendor_operator(T factor) const {
  return detail::make_vendor_operator(runtime_, a_, factor);
}

template class SparseSystem<float>;
template class SparseSystem<double>;

}  // namespace foxgrid::detail
