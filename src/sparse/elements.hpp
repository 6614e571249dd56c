// The contributions of finite elements, and their sums.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sparse/assembly_plan.hpp"
#include "sparse/given_matrix.hpp"

namespace foxgrid::detail {

// While the same unknowns come in the same order, the plans are kept, and summing is arithmetic.
template <class T>
class Elements {
 public:
  // With `owned`, each row is summed by the rank that lists it.
  Elements(std::int64_t rows, std::shared_ptr<const OwnedRows> owned)
      : rows_(rows), owned_(std::move(owned)) {}

  // Refuses a bad element.
  void add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load);
  void clear();

  // Collective. The sums so far.
  [[nodiscard]] GivenMatrix<T> sum_matrix(const Runtime& runtime);
  [[nodiscard]] std::vector<T> sum_load(const Runtime& runtime, std::int64_t local_rows);

 private:
  // The elements that have a matrix, or those that have a load.
  struct List {
    void add(IndexSpan unknowns, std::span<const T> more);
    // Forgets the plan, and the unknowns of the last round that have not come again.
    void depart_from_plan();

    ElementUnknowns elements;  // of this round, and then the rest of the last one
    std::size_t added = 0;
    std::size_t added_unknowns = 0;
    std::vector<T> values;
    std::optional<AssemblyPlan> plan;
  };

  // Collective. Returns whether the list had to be planned anew.
  bool plan(const Runtime& runtime, List& list, Assembled kind, const RowPartition& rows) const;

  std::int64_t rows_;
  std::shared_ptr<const OwnedRows> owned_;
  List matrices_;
  List loads_;
  std::vector<T> sums_;
  std::optional<GivenMatrix<T>> matrix_;  // has the plan's pattern
};

}  // namespace foxgrid::detail
