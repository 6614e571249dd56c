#include <numeric>

#include "mpi/block_cyclic.hpp"
#include "mpi/split.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

TEST(Axis, AgreesWithDealingByHand) {
  for (const std::int64_t size : {0, 1, 5, 24, 37}) {
    for (const std::int64_t block : {1, 4, 50}) {
      const Axis axis{size, block, 3, 0};
      std::array<std::int64_t, 3> held{};
      for (std::int64_t i = 0; i < size; ++i) {
        const auto part = static_cast<int>(i / block % 3);
        EXPECT_EQ(axis.owner(i), part);
        EXPECT_EQ(axis.local(i), held[part]);
        EXPECT_EQ(axis.at(part).global(held[part]++), i);
        for (int p = 0; p < 3; ++p) EXPECT_EQ(axis.at(p).count_below(i + 1), held[p]);
      }
    }
  }
}

class Splits : public testing::Test {
 protected:
  Meter meter;
  Communicator comm{MPI_COMM_WORLD, meter, 20};
};

TEST_F(Splits, LeavesAreBalancedByEntriesNotRows) {
  constexpr std::int64_t n = 200'000;
  const auto length_of = [](std::int64_t row) { return row < n / 10 ? 200 : 3; };
  const Split given = even_leaves(n, comm.size());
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

TEST_F(Splits, ResplitKeepsTheOrderAcrossEmptyRanks) {
  const Split from = Split::gather(comm, comm.rank() % 2 == 0 ? 150 : 0);
  const Split to = even_leaves(from.total(), comm.size());
  const auto numbered = [&](const Split& split) {
    std::vector<std::int64_t> items(split.of(comm.rank()).size());
    std::iota(items.begin(), items.end(), split.of(comm.rank()).first);
    return items;
  };
  std::vector<std::int64_t> moved(to.of(comm.rank()).size(), -1);
  resplit<std::int64_t>(comm, from, numbered(from), to, moved);
  EXPECT_EQ(moved, numbered(to));
}

}  // namespace
}  // namespace foxgrid::detail
