// Contiguous distributions: rank 0 has the first items, rank 1 the next, and any may have none.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/base/leaves.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

class RowPartition {
 public:
  RowPartition() = default;
  // One start for each rank, then the total.
  explicit RowPartition(std::vector<std::int64_t> starts) : starts_(std::move(starts)) {}
  // Collective. From each rank's own count.
  static RowPartition gather(const Communicator& comm, std::int64_t count);

  [[nodiscard]] std::int64_t total() const { return starts_.back(); }
  [[nodiscard]] Range of(int rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] int owner(std::int64_t item) const;
  // The ranks from the owner of the first of `items` to that of the last.
  [[nodiscard]] Range owners(Range items) const;
  bool operator==(const RowPartition&) const = default;

 private:
  std::vector<std::int64_t> starts_{0};
};

// Collective. From a caller's count of the rows of `what`. Refuses a negative one, and a sum that
// is not `total`.
RowPartition given_partition(const Communicator& comm, std::int64_t local_rows,
                             std::string_view what, std::optional<std::int64_t> total = {});

// Collective. The numbers of this rank's items.
std::vector<std::int64_t> own_numbers(const Communicator& comm, const RowPartition& partition);

// The leaves of a rank, in a partition of rows that cuts between leaves.
Leaves leaves_of(const RowPartition& rows, int rank);

// About as many whole leaves for each rank.
RowPartition even_leaves(std::int64_t rows, int ranks);

// A row's passes over the vectors take about as long as this many entries.
inline constexpr std::int64_t row_weight = 4;

// Collective. Whole leaves with about as many entries for each rank. `row_starts` are the CSR
// offsets of this rank's part of `rows`.
RowPartition balance_leaves(const Communicator& comm, const RowPartition& rows,
                            std::span<const std::int64_t> row_starts);

void repartition_bytes(const Communicator& comm, const RowPartition& from,
                       std::span<const std::byte> source, const RowPartition& to,
                       std::span<std::byte> target, std::int64_t item_bytes);

// Collective. Copies a list from one partition to another.
template <class T>
void repartition(const Communicator& comm, const RowPartition& from, std::span<const T> source,
                 const RowPartition& to, std::span<T> target) {
  repartition_bytes(comm, from, std::as_bytes(source), to, std::as_writable_bytes(target),
                    sizeof(T));
}

}  // namespace foxgrid::detail
