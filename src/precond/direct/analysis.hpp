// All that a factorization takes from the matrix's pattern. Each stage is made when it is first
// asked for, so a caller can stop as soon as it knows that a factor would not pay.
#pragma once

#include <memory>
#include <optional>

#include "precond/direct/factor_plan.hpp"

namespace foxgrid::detail {

// All calls but the accessors are collective.
class Analysis {
 public:
  // Gathers the graph of nodes.
  Analysis(Runtime& runtime, const RowPattern& a, int block, PivotHints hints = {});

  [[nodiscard]] const PivotHints& hints() const { return hints_; }
  [[nodiscard]] std::int64_t nodes() const { return nodes_; }
  [[nodiscard]] std::int64_t links() const { return links_; }

  // Usually within a factor of two.
  FactorCounts estimate();
  const AssemblyTree& tree();
  // Refuses a factor that would not fit, and says what it needs.
  std::shared_ptr<const FactorPlan> plan(Pivoting pivoting, std::int64_t value_bytes);

 private:
  Runtime* runtime_;
  PivotHints hints_;
  std::int64_t rows_;
  std::int64_t nodes_ = 0;
  std::int64_t links_ = 0;
  std::optional<Dissection> dissection_;  // until there is a tree
  std::optional<FactorCounts> estimate_;
  std::shared_ptr<const AssemblyTree> tree_;
  std::shared_ptr<const FactorPlan> plan_;
};

// Of L and D, or of L and U. It counts the zeros that merged fronts store.
inline double factor_entries(FactorCounts counts, std::int64_t rows, Pivoting pivoting) {
  return pivoting == Pivoting::general ? 2 * counts.entries - static_cast<double>(rows)
                                       : counts.entries;
}

}  // namespace foxgrid::detail
