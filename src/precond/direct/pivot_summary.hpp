// What a factor's pivots say about the matrix.
#pragma once

#include <optional>
#include <vector>

#include "precond/direct/multifrontal.hpp"

namespace foxgrid::detail {

// One that was too small to use, and became 1. Its value is that of the equilibrated matrix.
struct ReplacedPivot {
  std::int64_t row;
  std::int64_t column;
  double value;
};

// A row is the first of its kind in the order of elimination.
struct PivotSummary {
  std::int64_t negative = 0;
  // Those that rounding cannot tell from zero. They count as neither sign.
  std::int64_t null = 0;
  std::optional<std::int64_t> null_row;
  std::optional<std::int64_t> negative_row;  // without pivoting
  double least = 1;                          // with its sign
  double largest = 1;                        // magnitude
  // With pivoting, by rising columns. Until they are corrected, the counts take them as positive.
  std::vector<ReplacedPivot> replaced;
};

// The rounding in the last pivots of a matrix with so many rows, whose entries grew to `largest`.
template <class T>
double pivot_noise(std::int64_t rows, double largest);

// Collective.
template <class T>
PivotSummary summarize_pivots(Runtime& runtime, const FactorPlan& plan,
                              const FactorValues<T>& values, const PivotHints& hints,
                              Pivoting pivoting);

}  // namespace foxgrid::detail
