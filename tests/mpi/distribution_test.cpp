#include <numeric>

#include "mpi/row_partition.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

class Splits : public testing::Test {
 protected:
  Meter meter;
  Communicator comm{MPI_COMM_WORLD, meter, 20};
};

TEST_F(Splits, LeavesAreBalancedByEntriesNotRows) {
  constexpr std::int64_t n = 200'000;
  const auto length_of = [](std::int64_t row) { return row < n / 10 ? 200 : 3; };
  const RowPartition given = even_leaves(n, comm.size());
  std::vector<std::int64_t> starts{0};
  for (auto row = given.of(comm.rank()).first; row < given.of(comm.rank()).last; ++row) {
    starts.push_back(starts.back() + length_of(row));
  }
  const Range own = balance_leaves(comm, given, starts).of(comm.rank());
  std::int64_t work = 0;
  for (auto row = own.first; row < own.last; ++row) work += length_of(row) + 4;
  EXPECT_EQ(own.first % leaf_length_for(n), 0);
  EXPECT_EQ(comm.reduced(own.size(), MPI_SUM), n);
  EXPECT_LE(work, comm.reduced(work, MPI_SUM) / comm.size() + 204 * leaf_length_for(n));
}

TEST_F(Splits, RepartitionKeepsTheOrderAcrossEmptyRanks) {
  const RowPartition from = RowPartition::gather(comm, comm.rank() % 2 == 0 ? 150 : 0);
  const RowPartition to = even_leaves(from.total(), comm.size());
  const auto numbered = [&](const RowPartition& partition) {
    std::vector<std::int64_t> items(partition.of(comm.rank()).size());
    std::iota(items.begin(), items.end(), partition.of(comm.rank()).first);
    return items;
  };
  std::vector<std::int64_t> moved(to.of(comm.rank()).size(), -1);
  repartition<std::int64_t>(comm, from, numbered(from), to, moved);
  EXPECT_EQ(moved, numbered(to));
}

}  // namespace
}  // namespace foxgrid::detail
