#include <algorithm>

#include "api/session.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "primitives/arrays.hpp"
#include "primitives/partition_stream.hpp"

namespace foxgrid::test {
namespace {

using detail::Range;

// Whether an item's first byte is below a limit.
struct Below {
  int limit;

  template <int Size>
  bool operator()(const Blob<Size>& item) const {
    return item.bytes[0] < limit;
  }
};

template <class T, class Test>
std::vector<T> those(const std::vector<T>& items, const Test& test) {
  std::vector<T> kept;
  std::copy_if(items.begin(), items.end(), std::back_inserter(kept), test);
  return kept;
}

// Trials differ in length, ranks' shares, alignment, how many items pass, and rebalancing.
template <class T>
class Groups : public testing::Test {
 protected:
  void for_each_trial(const std::function<void()>& body) {
    using Pass = detail::cpu::PartitionPass<T, detail::FlagRule<1>>;
    const std::vector<std::string> targets = detail::available_simd();
    for (const std::int64_t count :
         lengths_around({1, 32, Pass::tile, Pass::block_length, 5 * Pass::block_length})) {
      SCOPED_TRACE(count);
      ++trial;
      context =
          Context(MPI_COMM_WORLD, {.simd = trial % 4 == 0 ? targets.back() : "auto", .threads = 2});
      all = random_items<T>(count, trial, trial % 2 == 0 ? 3 : 3000);
      own = random_share(context, count, trial);
      input = std::span(all).subspan(own.first, own.size());
      test = {std::array{128, 256, 0, 250, 20}[trial % 5]};
      flags.clear();
      for (const T& item : input) flags.push_back(test(item) ? item.bytes[0] | 1 : 0);
      options.rebalance = trial % 3 == 0;
      body();
    }
  }

  [[nodiscard]] std::vector<T> blank() const { return std::vector<T>(all.size() + 1, T{{99}}); }

  // The output must start with this rank's part of the group, and be untouched after it.
  void expect_group(const std::vector<T>& group, GroupCount count, const std::vector<T>& output,
                    std::vector<T> before) {
    const std::int64_t first = detail::Access::session(context)->comm().sum_before(count.local);
    EXPECT_EQ(count.total, std::ssize(group));
    EXPECT_EQ(detail::Access::session(context)->comm().reduced(count.local, MPI_SUM), count.total);
    if (options.rebalance) {
      EXPECT_EQ(count.local,
                detail::even_share(count.total, context.rank(), context.ranks()).size());
    }
    ASSERT_LE(first + count.local, std::ssize(group));
    std::copy_n(group.begin() + first, count.local, before.begin());
    EXPECT_TRUE(output == before);
  }

  void expect_joined(const std::vector<T>& whole, const std::vector<T>& output) {
    const Range part = options.rebalance
                           ? detail::even_share(std::ssize(all), context.rank(), context.ranks())
                           : own;
    std::vector<T> expected = blank();
    std::copy(whole.begin() + part.first, whole.begin() + part.last, expected.begin());
    EXPECT_TRUE(output == expected);
  }

  Context context{MPI_COMM_WORLD};
  std::int64_t trial = 0;
  std::vector<T> all;
  Range own;
  std::span<const T> input;
  Below test{0};
  std::vector<std::uint8_t> flags;
  GroupOptions options;
};

using Sizes = testing::Types<Blob<1>, Blob<2>, Blob<3>, Blob<4>, Blob<8>, Blob<12>, Blob<16>,
                             Blob<24>, Blob<32>>;
TYPED_TEST_SUITE(Groups, Sizes, );

TYPED_TEST(Groups, MatchTheStandardLibrary) {
  auto& t = *this;
  t.for_each_trial([&] {
    std::vector<TypeParam> a;
    std::vector<TypeParam> b;
    std::vector<TypeParam> c;
    const auto fresh = [&] { a = b = c = t.blank(); };
    const std::vector<TypeParam> passed = those(t.all, t.test);
    const std::vector<TypeParam> failed = those(t.all, std::not_fn(t.test));

    fresh();
    t.expect_group(passed, select_if(t.context, t.input, a, t.test, t.options), a, t.blank());
    t.expect_group(passed, select_flagged(t.context, t.input, t.flags, b, t.options), b, t.blank());

    // In place.
    std::vector<TypeParam> unique = t.all;
    unique.erase(std::unique(unique.begin(), unique.end()), unique.end());
    std::copy(t.input.begin(), t.input.end(), c.begin());
    const std::vector<TypeParam> before = c;
    t.expect_group(
        unique,
        select_unique(t.context, std::span(c).first(t.input.size()), c, std::equal_to(), t.options),
        c, before);

    fresh();
    const auto two = partition_flagged(t.context, t.input, t.flags, std::tie(a, b), t.options);
    t.expect_group(passed, two[0], a, t.blank());
    t.expect_group(failed, two[1], b, t.blank());
    std::vector<TypeParam> joined = t.all;
    const auto rest = std::stable_partition(joined.begin(), joined.end(), t.test);
    partition_if(t.context, t.input, c, t.test, t.options);
    t.expect_joined(joined, c);

    fresh();
    const Below second{200};
    const auto three =
        partition_three_way(t.context, t.input, std::tie(a, b, c), t.test, second, t.options);
    t.expect_group(passed, three[0], a, t.blank());
    t.expect_group(those(failed, second), three[1], b, t.blank());
    t.expect_group(those(failed, std::not_fn(second)), three[2], c, t.blank());
    fresh();
    std::stable_partition(rest, joined.end(), second);
    partition_three_way(t.context, t.input, a, t.test, second, t.options);
    t.expect_joined(joined, a);
  });
}

class Partition : public testing::Test {
 protected:
  Context context{MPI_COMM_WORLD, {.threads = 2}};
};

TEST_F(Partition, UniqueRemembersAcrossChunksRanksAndBatches) {
  for (const std::int64_t chunk : {1, 4, 64}) {
    detail::Site site = detail::Access::session(context)->site();
    site.chunk_items = chunk;
    const auto kernel =
        site.device.builtin_partition(detail::ItemType::i32, {detail::BuiltinRule::Kind::unique});
    detail::PartitionStream stream(site, *kernel);
    const std::vector<int> all = random_items<int>(2000, chunk, 9);
    for (std::int64_t b = 0; b < 50; ++b) {
      const Range own = random_share(context, 40, b);
      std::vector<int> expected;
      for (auto i = 40 * b + own.first; i < 40 * b + own.last; ++i) {
        if (i == 0 || all[i] != all[i - 1]) expected.push_back(all[i]);
      }
      std::vector<int> items = slice(all, {40 * b + own.first, 40 * b + own.last});
      items.resize(stream.next(detail::readable_bytes(detail::DeviceSpan(items.data(), own.size())),
                               nullptr, {items.data()})[0]);
      EXPECT_EQ(items, expected);
    }
  }
}

// The outputs are as far before the real ones as the carry's counts put the items after them.
TEST_F(Partition, PiecesGoOnFromCountsPast32Bits) {
  constexpr std::int64_t before = std::int64_t{5} << 30;
  const detail::Site site = detail::Access::session(context)->site();
  using Rule = detail::ThreeWayRule<Below, Below>;
  detail::cpu::Partition<Blob<1>, Rule> kernel(site.device, Rule{{}, {50}, {200}});
  detail::Buffer<std::byte> scratch(site.device, kernel.scratch_bytes(1000));
  const auto items = random_items<Blob<1>>(3000, 1);
  std::array<std::vector<Blob<1>>, 3> groups;
  detail::PartitionCarry carry{{before, before, before}};
  detail::PartitionPiece piece{.count = 1000, .carry = &carry, .scratch = scratch.span().data()};
  for (int g = 0; g < 3; ++g) {
    groups[g].resize(items.size());
    const auto address = reinterpret_cast<std::uintptr_t>(groups[g].data()) - before;
    piece.outputs[g] = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
  for (const int first : {0, 1000, 2000}) {
    piece.input = &items[first];
    kernel.partition(piece, site.on);
  }
  for (int g = 0; g < 3; ++g) groups[g].resize(carry.counts[g] - before);
  EXPECT_TRUE(groups[0] == those(items, Below{50}));
  EXPECT_TRUE(groups[1] == those(those(items, Below{200}), std::not_fn(Below{50})));
  EXPECT_TRUE(groups[2] == those(items, std::not_fn(Below{200})));
}

TEST_F(Partition, LargeOutputsAreStreamedToAnyAlignment) {
  const Context alone(MPI_COMM_SELF, {.threads = 2});
  const auto items = random_items<Blob<3>>(3'000'000, 1);
  std::vector<Blob<3>> found(items.size());
  std::vector<Blob<3>> expected = items;
  std::stable_partition(expected.begin(), expected.end(), Below{77});
  partition_if(alone, items, found, Below{77});
  EXPECT_TRUE(found == expected);
}

TEST_F(Partition, OutputsMayBeExactButNotShort) {
  const std::vector items{1, 2, 3, 4, 5};
  const auto is_odd = [](int item) { return item % 2 != 0; };
  std::vector<int> none;
  std::vector<int> all(5);
  partition_if(context, items, std::tie(none, all), [](int /*item*/) { return false; });
  EXPECT_EQ(all, items);
  std::vector<int> odd(context.rank() == context.ranks() - 1 ? 2 : 3, -1);
  EXPECT_THAT(message_of([&] { select_if(context, items, odd, is_odd); }),
              HasSubstr("room for 2 items, but gets 3"));
  EXPECT_THAT(odd, testing::Each(-1));
  EXPECT_THAT(message_of([&] { partition_if(context, all, all, is_odd); }), HasSubstr("overlaps"));
  EXPECT_THAT(message_of([&] { select_flagged(context, items, std::vector<char>(4), all); }),
              HasSubstr("5 items, 4 flags"));
}

}  // namespace
}  // namespace foxgrid::test
