#include "kernels/cuda/partition.cuh"

#include "gpu/kernels/models.hpp"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::test {
namespace {

using Item = std::uint64_t;
using ItemShape = detail::cuda::TileShape<sizeof(Item)>;

struct HasBit {
  Item bit;
  FOXGRID_HOST_DEVICE bool operator()(Item item) const { return (item & bit) != 0; }
};

// Notes an item that is not `only`.
struct Watch {
  Item only;
  int* strays;
  FOXGRID_HOST_DEVICE bool operator()(Item item) const {
    if (item != only) *strays = 1;
    return true;
  }
};

class GpuPartition : public GpuTest {
 protected:
  GpuPartition() {
    for (const Length& length : long_lengths(ItemShape::items)) lengths.push_back(length);
    items = generate(lengths.back().count, [](std::int64_t i) -> Item {
      return bits_at(i, 3) << 1U | (is_chosen(i, ItemShape::items) ? 1 : 0);
    });
  }

  template <class Rule>
  void check_rule(const Rule& rule, const PartitionModel& model) {
    detail::cuda::Partition<Item, Rule> kernel(device(), rule);
    check(kernel, model, lengths);
  }

  Lengths lengths = border_lengths(ItemShape::per_thread, ItemShape::items);
  std::vector<Item> items;
};

TEST_F(GpuPartition, SelectKeepsTheOrder) {
  check_rule(detail::IfRule<1, HasBit>{{}, {1}}, if_model(items, HasBit{1}));
}

TEST_F(GpuPartition, FlagsSplitInTwo) {
  check_rule(detail::FlagRule<2>{}, flagged_model(items, ItemShape::items));
}

TEST_F(GpuPartition, ThreeGroupsKeepTheirOrder) {
  check_rule(detail::ThreeWayRule<HasBit, HasBit>{{}, {1}, {4}},
             three_way_model(items, HasBit{1}, HasBit{4}));
}

TEST_F(GpuPartition, UniqueSeesAcrossTilesChunksAndRanks) {
  items = generate_runs(lengths.back().count, ItemShape::items, random_item<Item>);
  check_rule(detail::UniqueRule<detail::Equal>{}, unique_model(items, std::equal_to()));
  // Runs of three straddle every power of two.
  items = generate(lengths.back().count, [](std::int64_t i) { return bits_at(i / 3); });
  check_rule(detail::UniqueRule<detail::Equal>{}, unique_model(items, std::equal_to()));
}

// A predicate may divide by its item, or index with it.
TEST_F(GpuPartition, APartialTileShowsThePredicateOnlyRealItems) {
  auto strays = detail::zeroed<int>(device(), 1, stream());
  lengths = {{1, 4}, {37, 64}, {ItemShape::items + 3, std::int64_t{2} * ItemShape::items}};
  check_rule(detail::IfRule<1, Watch>{{}, {42, strays.span().data()}},
             if_model(std::vector<Item>(lengths.back().count, 42), HasBit{2}));
  EXPECT_EQ(downloaded(device(), strays.span(), stream())[0], 0);
}

}  // namespace
}  // namespace foxgrid::test
