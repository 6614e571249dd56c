// Rows that a partitioner has dealt to the ranks: any rows, in any order.
#pragma once

#include <cstdint>
#include <vector>

#include "foxgrid/spans.hpp"
#include "mpi/scatter.hpp"

namespace foxgrid::detail {

class OwnedRows {
 public:
  // Collective. Refuses lists that do not name each row once between them.
  OwnedRows(const Communicator& comm, IndexSpan rows);

  // From 0.
  [[nodiscard]] const std::vector<std::int64_t>& numbers() const { return numbers_; }
  // Of the ranks' lists, one after another. A row's index there is its position.
  [[nodiscard]] const RowPartition& positions() const { return positions_; }

  // Collective. These rename items in place, and leave negative ones alone.
  void numbers_to_positions(const Communicator& comm, std::span<std::int64_t> items) const;
  void positions_to_numbers(const Communicator& comm, std::span<std::int64_t> items) const;

 private:
  std::vector<std::int64_t> numbers_;
  RowPartition positions_;
};

}  // namespace foxgrid::detail
