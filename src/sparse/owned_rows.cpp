#include "sparse/owned_rows.hpp"

#include <algorithm>
#include <numeric>

namespace foxgrid::detail {
namespace {

// Collective. Replaces each item that is not negative by its entry in a distributed table.
void look_up(const Communicator& comm, const RowPartition& partition,
             std::span<const std::int64_t> table, std::span<std::int64_t> items) {
  std::vector<std::int64_t> wanted;
  agree(comm, [&] {
    std::copy_if(items.begin(), items.end(), std::back_inserter(wanted),
                 [](auto i) { return i >= 0; });
  });
  const std::vector<std::int64_t> found = ScatterPlan(comm, partition, wanted).forward(table);
  auto next = found.begin();
  for (std::int64_t& item : items) item = item >= 0 ? *next++ : item;
}

}  // namespace

OwnedRows::OwnedRows(const Communicator& comm, IndexSpan rows)
    : positions_(given_partition(comm, rows.size(), "the list of rows")) {
  const std::int64_t n = positions_.total();
  agree(comm, [&] {
    numbers_.resize(rows.size());
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      if (rows[i] < rows.base() || rows[i] >= n + rows.base()) {
        throw bad_input(
            "rank {} lists the row {}, but the ranks list {} rows, so it must lie from {} to {}",
            comm.rank(), rows[i], n, rows.base(), n - 1 + rows.base());
      }
      numbers_[i] = rows[i] - rows.base();
    }
  });
  std::vector<std::int64_t> claimed =
      deliver(comm, numbers_, [&](std::int64_t row) { return positions_.owner(row); }).items;
  agree(comm, [&] {
    const Range own = positions_.of(comm.rank());
    std::vector<bool> is_listed(own.size());
    for (const std::int64_t row : claimed) {
      if (is_listed[row - own.first])
        throw bad_input("the row {} is listed twice, but each must have one owner",
                        row + rows.base());
      is_listed[row - own.first] = true;
    }
  });
}

void OwnedRows::numbers_to_positions(const Communicator& comm,
                                     std::span<std::int64_t> items) const {
  const std::vector<std::int64_t> own = own_numbers(comm, positions_);
  look_up(comm, positions_, ScatterPlan(comm, positions_, numbers_).backward<std::int64_t>(own),
          items);
}

void OwnedRows::positions_to_numbers(const Communicator& comm,
                                     std::span<std::int64_t> items) const {
  look_up(comm, positions_, numbers_, items);
}

}  // namespace foxgrid::detail
