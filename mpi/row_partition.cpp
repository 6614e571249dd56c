#include "mpi/row_partition.hpp"

#include <algorithm>
#include <numeric>

#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

// Calls body(rank, offset, bytes) for each rank of `other` that has some of the items `own`.
template <class Body>
void for_each_overlap(Range own, const RowPartition& other, std::int64_t item_bytes,
                      const Body& body) {
  const Range ranks = other.owners(own);
  for (auto rank = static_cast<int>(ranks.first); rank < ranks.last; ++rank) {
    const Range common = overlap(own, other.of(rank));
    body(rank, (common.first - own.first) * item_bytes, common.size() * item_bytes);
  }
}

}  // namespace

RowPartition RowPartition::gather(const Communicator& comm, std::int64_t count) {
  std::vector<std::int64_t> starts = comm.allgather(count);
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return RowPartition(std::move(starts));
}

int RowPartition::owner(std::int64_t item) const {
  return static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), item) -
                          starts_.begin()) -
         1;
}

Range RowPartition::owners(Range items) const {
  return items.empty() ? Range{} : Range{owner(items.first), owner(items.last - 1) + 1};
}

RowPartition given_partition(const Communicator& comm, std::int64_t local_rows,
                             std::string_view what, std::optional<std::int64_t> total) {
  agree(comm, [&] {
    if (local_rows < 0 || local_rows > INT32_MAX)
      throw bad_input("a rank cannot have {} rows of {}", local_rows, what);
  });
  RowPartition partition = RowPartition::gather(comm, local_rows);
  if (total && partition.total() != total) {
    throw refusal("size mismatch: {} has {} rows, but those of the ranks add up to {}", what,
                  *total, partition.total());
  }
  return partition;
}

std::vector<std::int64_t> own_numbers(const Communicator& comm, const RowPartition& partition) {
  const Range own = partition.of(comm.rank());
  std::vector<std::int64_t> numbers;
  agree(comm, [&] { numbers.resize(own.size()); });
  std::iota(numbers.begin(), numbers.end(), own.first);
  return numbers;
}

Leaves leaves_of(const RowPartition& rows, int rank) {
  return {round_up(rows.of(rank).size(), leaf_unit), leaf_length_for(rows.total())};
}

RowPartition even_leaves(std::int64_t rows, int ranks) {
  const std::int64_t length = leaf_length_for(rows);
  std::vector<std::int64_t> starts(ranks + 1, rows);
  for (int rank = 0; rank < ranks; ++rank) {
    starts[rank] = std::min(rows, even_share(ceil_div(rows, length), rank, ranks).first * length);
  }
  return RowPartition(std::move(starts));
}

RowPartition balance_leaves(const Communicator& comm, const RowPartition& rows,
                            std::span<const std::int64_t> row_starts) {
  const Range own = rows.of(comm.rank());
  const std::int64_t length = leaf_length_for(rows.total());
  const std::int64_t weight = row_starts.back() + row_weight * own.size();
  const std::int64_t before = comm.sum_before(weight);
  const auto total = static_cast<double>(comm.reduced(weight, MPI_SUM));
  const auto leaves = static_cast<double>(ceil_div(rows.total(), length));

  // Moving the rows would cost more than a slight imbalance does.
  const bool cuts_a_leaf = own.first % length != 0 && own.first != rows.total();
  if (!comm.any(cuts_a_leaf || static_cast<double>(weight) * comm.size() > 1.01 * total))
    return rows;

  // A leaf goes to the rank whose share of the weight would hold its middle, if it were typical.
  std::vector<std::int64_t> starts(comm.size() + 1, rows.total());
  starts[0] = 0;
  int assigned = 0;
  for (std::int64_t row = round_up(own.first, length); row < own.last; row += length) {
    const std::int64_t local = row - own.first;
    const auto start = static_cast<double>(before + row_starts[local] + row_weight * local);
    const double middle = start / total + 0.5 / leaves;
    const int owner = std::min(comm.size() - 1, static_cast<int>(middle * comm.size()));
    while (assigned < owner) starts[++assigned] = row;
  }
  comm.reduce(std::span(starts), MPI_MIN);
  return RowPartition(std::move(starts));
}

void repartition_bytes(const Communicator& comm, const RowPartition& from,
                       std::span<const std::byte> source, const RowPartition& to,
                       std::span<std::byte> target, std::int64_t item_bytes) {
  std::vector<Outgoing> sends;
  std::vector<Incoming> receives;
  for_each_overlap(from.of(comm.rank()), to, item_bytes, [&](int rank, auto offset, auto bytes) {
    sends.push_back({rank, source.subspan(offset, bytes)});
  });
  for_each_overlap(to.of(comm.rank()), from, item_bytes, [&](int rank, auto offset, auto bytes) {
    receives.push_back({rank, target.subspan(offset, bytes)});
  });
  comm.exchange(sends, receives);
}

}  // namespace foxgrid::detail
