#include "dense/block_cyclic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

// The owner of each index, dealt one at a time.
std::vector<int> deal_by_hand(const Axis& axis) {
  std::vector<int> owners;
  int part = axis.source;
  std::int64_t left = axis.block - axis.offset;
  while (std::ssize(owners) < axis.size) {
    owners.push_back(part);
    if (--left > 0) continue;
    part = (part + 1) % axis.parts;
    left = axis.block;
  }
  return owners;
}

std::vector<Axis> assorted_axes() {
  std::vector<Axis> axes;
  for (const std::int64_t size : {0, 1, 5, 24, 37}) {
    for (const std::int64_t block : {1, 4, 50}) {
      for (const std::int64_t first_block : {1, 4, 7, 50}) {
        axes.push_back({size, block, 1, 0, 0, block - first_block});
        for (const int source : {0, 1, 2})
          axes.push_back({size, block, 3, 0, source, block - first_block});
      }
    }
  }
  return axes;
}

std::string described(const Axis& axis) {
  return fmt::format("{} in blocks of {}, offset {}, from part {} of {}", axis.size, axis.block,
                     axis.offset, axis.source, axis.parts);
}

void expect_owners(const Axis& axis, const std::vector<int>& owners) {
  std::vector<std::int64_t> held(axis.parts);
  for (std::int64_t i = 0; i < std::ssize(owners); ++i) {
    const int part = owners[i];
    EXPECT_EQ(axis.owner(i), part);
    EXPECT_EQ(axis.local(i), held[part]);
    EXPECT_EQ(axis.at(part).global(held[part]++), i);
    for (int p = 0; p < axis.parts; ++p) EXPECT_EQ(axis.at(p).count_below(i + 1), held[p]);
  }
  for (int p = 0; p < axis.parts; ++p) EXPECT_EQ(axis.at(p).count(), held[p]);
  EXPECT_EQ(axis.largest(), *std::max_element(held.begin(), held.end()));
}

TEST(Axis, AgreesWithDealingByHand) {
  for (const Axis& axis : assorted_axes()) {
    SCOPED_TRACE(described(axis));
    expect_owners(axis, deal_by_hand(axis));
  }
}

TEST(Axis, SubrangeKeepsItsOwners) {
  for (const Axis& axis : assorted_axes()) {
    SCOPED_TRACE(described(axis));
    const std::vector<int> owners = deal_by_hand(axis);
    for (std::int64_t first = 0; first < axis.size; first += 3) {
      expect_owners(axis.sub({first, axis.size - 1}), {owners.begin() + first, owners.end() - 1});
    }
  }
}

TEST(Axis, MatchesExactlyThoseWithTheSameOwners) {
  const std::vector<Axis> axes = assorted_axes();
  for (const Axis& x : axes) {
    for (const Axis& y : axes) {
      if (x.size == 0 || x.parts != y.parts) continue;
      EXPECT_EQ(x.matches(y), deal_by_hand(x) == deal_by_hand(y))
          << described(x) << " and " << described(y);
    }
  }
}

TEST(BlockCyclic, TransposeLeavesEveryEntryOnItsRank) {
  const BlockCyclic layout({8, 2, 2}, {8, 2, 2});
  EXPECT_EQ(layout.owner(2, 0), 2);
  EXPECT_EQ(layout.transposed().owner(0, 2), 2);
  EXPECT_FALSE(layout.transposed().matches(layout));
}

TEST(BlockCyclic, EachProcessColumnHoldsAReplicaOfUndealtColumns) {
  const BlockCyclic layout({8, 2, 2}, Axis::whole(8), 3);
  for (int rank = 0; rank < 6; ++rank) {
    EXPECT_EQ(layout.at(rank).rows.own, rank / 3);
    EXPECT_EQ(layout.at(rank).cols.count(), 8);
    EXPECT_EQ(layout.replica_of(rank), rank % 3);
  }
}

}  // namespace
}  // namespace foxgrid::detail
