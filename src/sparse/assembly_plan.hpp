// How the values of finite elements become sums on the ranks that own their rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mpi/delivery.hpp"
#include "mpi/row_partition.hpp"
#include "mpi/runtime.hpp"
#include "sparse/ordered_sums.hpp"

namespace foxgrid::detail {

// An element with k unknowns has k x k values of a matrix, row after row, or k of a load.
enum class Assembled { matrix, load };

// Each element's unknowns, one element after another. A negative one is left out.
struct ElementUnknowns {
  std::vector<std::int32_t> counts;
  std::vector<std::int64_t> unknowns;
};

class AssemblyPlan {
 public:
  // Collective.
  AssemblyPlan(const Runtime& runtime, Assembled kind, const ElementUnknowns& given,
               RowPartition rows);

  [[nodiscard]] const RowPartition& rows() const { return rows_; }
  // A matrix's pattern on this rank, as CSR. It can be taken once.
  std::vector<std::int64_t> take_starts() { return std::move(starts_); }
  std::vector<std::int64_t> take_columns() { return std::move(columns_); }

  // Collective. This rank's sums of the elements' values. Those of other ranks pass through the end
  // of `values`, which is then as it was.
  template <class T>
  void sum(const Communicator& comm, std::vector<T>& values, std::vector<T>& sums) const;

 private:
  struct Element {
    std::span<const std::int64_t> unknowns;
    std::int64_t first_value;
  };

  [[nodiscard]] std::int64_t row_length(const Element& element) const {
    return kind_ == Assembled::matrix ? std::ssize(element.unknowns) : 1;
  }
  [[nodiscard]] Range values_of(const Element& element) const {
    return {element.first_value,
            element.first_value + std::ssize(element.unknowns) * row_length(element)};
  }
  Mail<std::int64_t> address_elements(const std::vector<Element>& elements, int own_rank);
  void list_arrivals(const Mail<std::int64_t>& arrived, std::vector<Element>& elements);
  void plan_sums(const Runtime& runtime, const std::vector<Element>& elements);

  Assembled kind_;
  RowPartition rows_;
  // The list of values has this rank's own, then those that arrive, then copies of those that
  // leave.
  std::int64_t own_values_ = 0;
  std::int64_t held_values_ = 0;
  std::int64_t leaving_values_ = 0;
  std::vector<Range> leaving_;   // runs of own values
  std::vector<Parcel> to_send_;  // counted from the first copy
  std::vector<Parcel> to_receive_;
  OrderedSums sums_;
  std::vector<std::int64_t> starts_{0};
  std::vector<std::int64_t> columns_;
};

}  // namespace foxgrid::detail
