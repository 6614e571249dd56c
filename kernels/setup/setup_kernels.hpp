// The seam for set-up. Most of its work is steps: a step is a struct whose call does the work of
// one item, such as a row, in any order and at the same time as the others. It is written once, and
// every back end compiles it into a kernel. Sparse products are the rest, since a CPU and a GPU
// must go about them differently.
#pragma once

#include <optional>
#include <variant>

#include "kernels/device.hpp"
#include "kernels/setup/aggregation_steps.hpp"
#include "kernels/setup/leader_steps.hpp"
#include "kernels/setup/level_steps.hpp"
#include "kernels/setup/list_steps.hpp"
#include "kernels/setup/matrix_steps.hpp"
#include "kernels/setup/node_steps.hpp"
#include "kernels/setup/prolongator_steps.hpp"

namespace foxgrid::detail {

// clang-format off
using SetupStep = std::variant<
    FillList<std::int64_t>, CountUp, GatherItems, RenumberGhosts,
    ScaleList<float, float>, ScaleList<float, double>,
    ScaleList<double, float>, ScaleList<double, double>,

    PackRows, MeasureListedRows, FlagRowsWithGhosts, CountUsesOfGhosts, CountTerms, DealToColumns,
    FillTransposedRow,

    PlaceUnknowns, ListLinkedNodes<float>, ListLinkedNodes<double>, FillBlocks<float>,
    FillBlocks<double>, SplitPattern, SplitValues<float>, SplitValues<double>,

    InvertDiagonal, SurveyRows, RelaxMode, MakeRandomLoad<float>, MakeRandomLoad<double>,

    WeighLinks, KeepStrongLinks, LookAround, CountRoots, NumberRoots, JoinAggregate,
    NameCandidates, ChooseLeader, MarkRoots, FollowLeader,

    FlagOthersAggregates, NumberAggregatesLocally, CountMembers, FactorModes, OrthonormalizeModes,
    ListReachedAggregates, SmoothBlocks, SmoothScalar>;
// clang-format on

// The rising columns of each row of left * right.
struct ProductColumns {
  std::int64_t rows;
  std::int64_t left_entries;
  BlockRows left;
  RowsWithGhosts right;
  LocalNumbers numbers;  // of the result's columns
  // The terms of the rows before each, and then of all. The lists have room for as many columns.
  const std::int64_t* terms_before;
  std::int32_t* lists;
  std::int64_t* firsts;  // of each row in the lists
  std::int64_t* counts;
};

// The values of (R A) P, where both products have their patterns. A value starts from zero, and
// adds its terms by rising column of the left factor, each rounded before it is added.
struct TripleProduct {
  std::int64_t rows;
  std::int64_t ra_entries;
  BlockRows r;
  RowsWithGhosts a;
  BlockRows ra;
  RowsWithGhosts p;
  BlockRows rap;
  LocalNumbers numbers;  // of the result's columns
  double* values;
};

// The columns and the same values of a product of single values, where neither pattern is known.
struct UnplannedProduct {
  ProductColumns columns;  // of R A, but its `numbers` and its lists are the result's
  RowsWithGhosts p;
  double* values;  // beside the lists
};

// Each call waits for its result. The products allocate their scratch.
class SetupKernels {
 public:
  virtual ~SetupKernels() = default;

  // `bytes` is about the memory traffic of all items.
  virtual void run(const SetupStep& step, std::int64_t items, std::int64_t bytes, Stream& on) = 0;
  virtual void list_columns(const ProductColumns& product, Stream& on) = 0;
  virtual void multiply(const TripleProduct& product, Stream& on) = 0;
  // A short cut, which a back end need not have. It returns the terms of the product with P, or
  // nothing if they are many times those of R A, or if the lists are too short.
  [[nodiscard]] virtual bool multiplies_unplanned() const { return false; }
  virtual std::optional<std::int64_t> try_multiply(const UnplannedProduct& /*product*/,
                                                   Stream& /*on*/) {
    return std::nullopt;
  }
};

}  // namespace foxgrid::detail
