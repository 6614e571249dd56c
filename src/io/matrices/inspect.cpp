#include "io/matrices/inspect.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/stream/cost_timer.hpp"
#include "kernels/base/exact_sum.hpp"
#include "mpi/delivery.hpp"
#include "setup/entry_checks.hpp"
#include "setup/method_choice.hpp"
#include "setup/node_search.hpp"
#include "setup/options.hpp"
#include "setup/sparse_system.hpp"

namespace foxgrid::detail {
namespace {

// Leaves the value as it is, and each word small, so that billions more terms can be added.
void carry(ExactSum& sum) {
  for (int w = 0; w + 1 < ExactSum::digits; ++w) {
    sum.words[w + 1] += sum.words[w] >> 32;
    sum.words[w] &= 0xffffffff;
  }
}

// Fitted to the peak memory of solves, without what an idle process takes.
double solve_bytes(const Shape& shape, std::int64_t entries) {
  const auto rows = static_cast<double>(shape.rows);
  if (!shape.sparse) return 24 * rows * rows;
  const bool may_take_multigrid = shape.rows >= least_rows_for_effort;
  return may_take_multigrid ? 45 * static_cast<double>(entries) + 250 * rows
                            : 24 * static_cast<double>(entries) + 32 * rows;
}

// Collective.
void measure_factor(Runtime& runtime, const RowMatrix<double>& a, MatrixInfo& info) {
  constexpr std::int64_t most_ordered_nodes = 100'000;
  if (!FactorChoice(runtime, a, info.block_size).is_conceivable()) return;
  const bool may_be_definite =
      info.zero_diagonal_rows + info.negative_diagonal_rows == 0 && !info.has_negative_minor;
  const Pivoting pivoting = !info.symmetric   ? Pivoting::general
                            : may_be_definite ? Pivoting::none
                                              : Pivoting::symmetric;
  Analysis analysis(
      runtime, a, info.block_size,
      equilibrate(runtime, a, 1.0, pivoting, likely_preparation(runtime.comm(), a, pivoting))
          .hints);
  info.factor_is_estimated = analysis.nodes() > most_ordered_nodes;
  info.factor_nonzeros = static_cast<std::int64_t>(
      factor_entries(info.factor_is_estimated ? analysis.estimate() : analysis.tree().counts,
                     a.partition.total(), pivoting));
}

// Collective.
void recommend_method(Runtime& runtime, const RowMatrix<double>& a, MatrixKind kind,
                      MatrixInfo& info) {
  const SparseSystem<double> matrix(runtime, a);
  FactorChoice costs(runtime, a, info.block_size);
  try {
    const auto examined = examine_matrix(runtime, matrix, {.method = Method::automatic}, true);
    const Lessons lessons{.is_indefinite =
                              info.has_negative_minor && info.negative_diagonal_rows == 0};
    MethodChoice choice =
        choose_method(matrix, kind, examined, PreconditionerKind::automatic, lessons, &costs);
    info.method = choice.method;
    info.method_reason = std::move(choice.reason);
    // Asked for by name, these would be given the matrix as it is.
    const bool needs_symmetry = choice.method == Method::cg || choice.method == Method::minres;
    if (needs_symmetry && (examined.drops_identity_columns || examined.scaling.negates)) {
      info.method = Method::automatic;
      info.method_reason =
          fmt::format("it takes {}, since {}", to_string(choice.method), info.method_reason);
    }
  } catch (const AgreedFailure& failure) {
    if (failure.blame() == Blame::machine) throw;
    info.method_reason = failure.what();
  }
}

class Inspector {
 public:
  Inspector(const Communicator& comm, const RowPartition& rows, const Csr<double>& own,
            MatrixInfo& info)
      : comm_(comm), rows_(rows), first_(rows.of(comm.rank()).first), a_(own), info_(info) {}

  void measure_rows(const std::string& name) {
    std::int64_t shortest = rows_.total() > 0 ? std::numeric_limits<std::int64_t>::max() : 0;
    agree(comm_, [&] {
      for (std::int64_t i = 0; i < a_.rows(); ++i) {
        std::int64_t length = 0;
        for_each_nonzero(a_, i, [&](std::int64_t col, double value) {
          require_finite(value, name, first_ + i, col);
          ++length;
          info_.lower_bandwidth = std::max(info_.lower_bandwidth, first_ + i - col);
          info_.upper_bandwidth = std::max(info_.upper_bandwidth, col - first_ - i);
        });
        info_.nonzeros += length;
        shortest = std::min(shortest, length);
        info_.longest_row = std::max(info_.longest_row, length);
      }
    });
    info_.shortest_row = comm_.reduced(shortest, MPI_MIN);
    reduce({&info_.nonzeros}, MPI_SUM);
    reduce({&info_.longest_row, &info_.lower_bandwidth, &info_.upper_bandwidth}, MPI_MAX);
  }

  // With the largest value scaled to near 1, no square that matters overflows or underflows.
  void measure_norm() {
    double largest = 0;
    for (const double value : a_.values) largest = std::max(largest, std::abs(value));
    largest = comm_.reduced(largest, MPI_MAX);
    if (largest == 0) return;
    const double scale = std::ldexp(1.0, std::clamp(-std::ilogb(largest), -1000, 1000));
    ExactSum squares{};
    for (std::size_t e = 0; e < a_.values.size(); ++e) {
      const double value = scale * a_.values[e];
      squares.add(value * value);
      if (e % (1U << 30U) == 0) carry(squares);
    }
    carry(squares);
    comm_.reduce(std::span<std::int64_t>(squares.words), MPI_SUM);
    info_.frobenius_norm = std::sqrt(squares.value()) / scale;
  }

  void measure_diagonal() {
    // A row that sums to zero on paper is dominant, whichever way its entries were rounded.
    constexpr double rounding = 1e-12;
    agree(comm_, [&] { diagonal_.resize(a_.rows()); });
    double smallest = std::numeric_limits<double>::infinity();
    double largest = -smallest;
    for (std::int64_t i = 0; i < a_.rows(); ++i) {
      double others = 0;
      for_each_nonzero(a_, i, [&](std::int64_t col, double value) {
        if (col == first_ + i) {
          diagonal_[i] = value;
        } else {
          others += std::abs(value);
        }
      });
      const double d = diagonal_[i];
      smallest = std::min(smallest, d);
      largest = std::max(largest, d);
      info_.zero_diagonal_rows += d == 0;
      info_.negative_diagonal_rows += d < 0;
      info_.dominant_rows += d != 0 && std::abs(d) >= others * (1 - rounding);
      info_.strictly_dominant_rows += std::abs(d) > others * (1 + rounding);
    }
    reduce({&info_.zero_diagonal_rows, &info_.negative_diagonal_rows, &info_.dominant_rows,
            &info_.strictly_dominant_rows},
           MPI_SUM);
    if (rows_.total() == 0) return;
    info_.smallest_diagonal = comm_.reduced(smallest, MPI_MIN);
    info_.largest_diagonal = comm_.reduced(largest, MPI_MAX);
  }

  // An entry goes to the owner of its mirror. Rounds bound what is under way.
  void measure_symmetry() {
    constexpr std::size_t round_entries = 1U << 18U;
    const Range own = rows_.of(comm_.rank());
    for (std::int64_t i = 0; comm_.any(i < a_.rows());) {
      std::vector<Probe> crossing;
      agree(comm_, [&] {
        for (; i < a_.rows() && crossing.size() < round_entries; ++i) {
          for_each_nonzero(a_, i, [&](std::int64_t col, double value) {
            const Probe probe{first_ + i, col, value, diagonal_[i]};
            if (own.contains(col)) return compare_with_mirror(probe);
            crossing.push_back(probe);
          });
        }
      });
      const auto mirror_owner = [&](const Probe& probe) { return rows_.owner(probe.col); };
      for (const Probe& probe : deliver(comm_, crossing, mirror_owner).items) {
        compare_with_mirror(probe);
      }
    }
    info_.symmetric = !comm_.any(search_.result().first.has_value());
    info_.exactly_symmetric = !comm_.any(!search_.result().exact);
    info_.has_negative_minor = comm_.any(info_.has_negative_minor) && info_.symmetric;
  }

 private:
  struct Probe {
    std::int64_t row;
    std::int64_t col;
    double value;
    double row_diagonal;
  };

  void compare_with_mirror(const Probe& entry) {
    if (entry.row == entry.col) return;
    const std::int64_t i = entry.col - first_;
    const auto last = a_.columns.begin() + a_.starts[i + 1];
    const auto found = std::lower_bound(a_.columns.begin() + a_.starts[i], last, entry.row);
    const bool is_stored = found != last && *found == entry.row;
    const double mirror = is_stored ? a_.values[found - a_.columns.begin()] : 0;
    search_.compare(entry.row, entry.col, entry.value, mirror, entry.row_diagonal, diagonal_[i]);

    const double size = std::abs(entry.value);
    if (size <= std::min(entry.row_diagonal, diagonal_[i])) return;
    const double bound =
        std::sqrt(std::abs(entry.row_diagonal)) * std::sqrt(std::abs(diagonal_[i]));
    constexpr double rounding = 1e-10;
    if (size > bound * (1 + rounding)) info_.has_negative_minor = true;
  }

  void reduce(std::initializer_list<std::int64_t*> numbers, MPI_Op op) const {
    for (std::int64_t* number : numbers) *number = comm_.reduced(*number, op);
  }

  const Communicator& comm_;
  const RowPartition& rows_;
  std::int64_t first_;
  const Csr<double>& a_;
  MatrixInfo& info_;
  std::vector<double> diagonal_;
  AsymmetrySearch<double> search_;
};

}  // namespace

Inspection inspect_matrix(Runtime& runtime, Source& source, const std::string& name) {
  const Communicator& comm = runtime.comm();
  const Shape shape = source.shape();
  const std::int64_t own_rows = even_share(shape.rows, comm.rank(), comm.size()).size();
  const double row_numbers = 3 + (shape.sparse ? 0 : 2 * static_cast<double>(shape.cols));
  runtime.require_memory(static_cast<double>(own_rows) * row_numbers * sizeof(double),
                         fmt::format("a {} x {} matrix", shape.rows, shape.cols));
  const RowPartition rows = RowPartition::gather(comm, own_rows);
  const CostWatch watch(comm);
  Csr<double> own = source.read_rows(rows);
  const Cost read = watch.cost();
  const std::int64_t first_row = rows.of(comm.rank()).first;

  Inspection found{{}, Pattern(comm, shape.rows, shape.cols, first_row, own)};
  found.info.read = read;
  Inspector inspector(comm, rows, own, found.info);
  inspector.measure_rows(name);
  inspector.measure_norm();
  if (shape.rows != shape.cols) return found;
  inspector.measure_diagonal();
  inspector.measure_symmetry();
  const std::int64_t entries = comm.reduced(own.starts.back(), MPI_SUM);
  found.info.solve_bytes = solve_bytes(shape, entries);
  if (shape.rows == 0) return found;
  const RowMatrix<double> a = distribute_rows(runtime, std::move(own));
  // Blocks of any size would fit a full matrix.
  if (entries > 0 && entries / shape.rows < shape.rows)
    found.info.block_size = detect_block(runtime, a);
  recommend_method(runtime, a, shape.sparse ? MatrixKind::sparse : MatrixKind::dense, found.info);
  if (shape.sparse && entries > 0) measure_factor(runtime, a, found.info);
  return found;
}

}  // namespace foxgrid::detail
