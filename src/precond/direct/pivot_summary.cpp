#include "precond/direct/pivot_summary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/direct/pivoting.hpp"
#include "mpi/whole_list.hpp"

namespace foxgrid::detail {
namespace {

// Calls body(pivot, the position of its tile) for those that this rank chose.
template <class T, class Body>
void for_each_pivot(const FactorPlan& plan, const std::vector<Pivot<T>>& pivots, const Body& body) {
  for (const FactorPlan::OwnFront& own : plan.fronts) {
    for (int k = 0; k < own.shape.pivots; ++k) {
      const int tile = own.shape.tile_of(k);
      if (own.shape.rows.owns(tile) && own.shape.cols.owns(tile))
        body(pivots[own.first_pivot + k],
             plan.tree->fronts[own.number].first + own.shape.start(tile));
    }
  }
}

// Collective. The count of the pivots that pass the test, and the row of the first.
template <class T, class Test>
std::pair<std::int64_t, std::optional<std::int64_t>> find_pivots(
    const Communicator& comm, const FactorPlan& plan, const std::vector<Pivot<T>>& pivots,
    const Test& test) {
  const std::vector<std::int32_t>& positions = plan.tree->position_of;
  std::int64_t count = 0;
  std::int64_t first = std::ssize(positions);
  for_each_pivot(plan, pivots, [&](const Pivot<T>& pivot, std::int64_t tile) {
    if (!test(pivot.value)) return;
    ++count;
    first = std::min(first, tile + pivot.from[1]);
  });
  count = comm.reduced(count, MPI_SUM);
  if (count == 0) return {0, std::nullopt};
  first = comm.reduced(first, MPI_MIN);
  return {count, std::find(positions.begin(), positions.end(), first) - positions.begin()};
}

// From positions to the matrix's rows and columns.
void renumber(std::vector<ReplacedPivot>& replaced, const AssemblyTree& tree,
              const PivotHints& hints) {
  if (replaced.empty()) return;
  const std::vector<std::int32_t> row_at = tree.rows_by_position(hints.row_targets);
  const std::vector<std::int32_t> column_at = tree.rows_by_position({});
  for (ReplacedPivot& pivot : replaced)
    pivot = {row_at[pivot.row], column_at[pivot.column], pivot.value};
  std::sort(replaced.begin(), replaced.end(), [](auto& a, auto& b) { return a.column < b.column; });
}

}  // namespace

template <class T>
double pivot_noise(std::int64_t rows, double largest) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  return std::min(64 * epsilon * static_cast<double>(rows) * largest, std::sqrt(epsilon));
}

template <class T>
PivotSummary summarize_pivots(Runtime& runtime, const FactorPlan& plan,
                              const FactorValues<T>& values, const PivotHints& hints,
                              Pivoting pivoting) {
  const Communicator& comm = runtime.comm();
  PivotSummary summary;
  std::vector<Pivot<T>> pivots;
  agree(comm, [&] {
    pivots = downloaded(runtime.device(), values.pivots.span(), runtime.compute());
    for_each_pivot(plan, pivots, [&](const Pivot<T>& pivot, std::int64_t tile) {
      summary.least = std::min<double>(summary.least, pivot.value);
      summary.largest = std::max<double>(summary.largest, std::abs(pivot.value));
      if (pivoting != Pivoting::none && std::abs(pivot.value) <= small_pivot<T>)
        summary.replaced.push_back({tile + pivot.from[0], tile + pivot.from[1], pivot.value});
    });
  });
  summary.least = comm.reduced(summary.least, MPI_MIN);
  summary.largest = comm.reduced(summary.largest, MPI_MAX);
  const auto find = [&](const auto& test) { return find_pivots(comm, plan, pivots, test); };

  if (pivoting != Pivoting::none) {
    summary.negative = find([](T value) { return value < -small_pivot<T>; }).first;
    summary.replaced = on_all_ranks(comm, std::move(summary.replaced));
    agree(comm, [&] { renumber(summary.replaced, *plan.tree, hints); });
    return summary;
  }
  const double noise = pivot_noise<T>(std::ssize(plan.tree->position_of), 1);
  // One null pivot makes those after it noisier still.
  const bool has_null = find([&](T value) { return std::abs(value) <= noise; }).first > 0;
  const double doubt = has_null ? std::max<double>(noise, small_pivot<T>) : noise;
  std::tie(summary.negative, summary.negative_row) =
      find([&](T value) { return !(value >= -doubt); });
  std::tie(summary.null, summary.null_row) =
      find([&](T value) { return value >= -doubt && value <= noise; });
  return summary;
}

template double pivot_noise<float>(std::int64_t, double);
template double pivot_noise<double>(std::int64_t, double);
template PivotSummary summarize_pivots(Runtime&, const FactorPlan&, const FactorValues<float>&,
                                       const PivotHints&, Pivoting);
template PivotSummary summarize_pivots(Runtime&, const FactorPlan&, const FactorValues<double>&,
                                       const PivotHints&, Pivoting);

}  // namespace foxgrid::detail
