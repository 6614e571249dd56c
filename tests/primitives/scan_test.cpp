#include <bit>
#include <numeric>

#include "api/session.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "primitives/arrays.hpp"
#include "primitives/scan_stream.hpp"

namespace foxgrid::test {
namespace {

using detail::Range;

template <class T>
constexpr std::int64_t block_of = detail::cpu::ScanPass<T, T, std::plus<>>::block_length;

// These two are associative modulo 2^32 and 2^64, and do not commute.
using Matrix = std::array<std::uint32_t, 4>;
struct MatrixProduct {
  Matrix operator()(const Matrix& a, const Matrix& b) const {
    return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2],
            a[2] * b[1] + a[3] * b[3]};
  }
};

struct Affine {
  std::uint64_t factor;
  std::uint64_t offset;
  bool operator==(const Affine&) const = default;
};

Affine then(Affine f, Affine g) { return {g.factor * f.factor, g.factor * f.offset + g.offset}; }

template <int Size>
struct AddBytes {
  Blob<Size> operator()(Blob<Size> a, const Blob<Size>& b) const {
    for (int i = 0; i < Size; ++i) a.bytes[i] += b.bytes[i];
    return a;
  }
};

// The promised association, from its definition.
template <class T>
T subtree(const T* items, std::uint64_t count) {
  return count == 1 ? *items : subtree(items, count / 2) + subtree(items + count / 2, count / 2);
}

template <class T>
std::vector<T> tree_prefixes(const std::vector<T>& items, T initial) {
  std::vector<T> prefixes{initial};
  for (std::uint64_t i = 1; i <= items.size(); ++i) {
    const std::uint64_t last = i & -i;
    prefixes.push_back(prefixes[i - last] + subtree(&items[i - last], last));
  }
  return prefixes;
}

template <class T>
std::vector<T> wide_range(std::int64_t count) {
  std::vector<T> items(count);
  for (int i = 0; i < count; ++i)
    items[i] = static_cast<T>(std::ldexp(random_at(1, i), i * 7 % 30));
  return items;
}

class Scan : public testing::Test {
 protected:
  // `prefixes` has the one before each item, and the total.
  template <class Item, class Value, class Op>
  void check(const std::vector<Item>& items, const std::vector<Value>& prefixes, const Op& op) {
    const Range own = random_share(context, std::ssize(items), ++trial);
    const ScanOptions options{trial % 2 == 0,
                              trial % 3 == 0 ? ScanAlgorithm::tree : ScanAlgorithm::automatic};
    const std::int64_t shift = options.exclusive ? 0 : 1;
    const std::vector<Value> expected = slice(prefixes, {own.first + shift, own.last + shift});
    SCOPED_TRACE(fmt::format("{} items of {} bytes, trial {}", items.size(), sizeof(Item), trial));

    // The output starts at every offset from a cache line, between values that must not change.
    const std::span input = std::span(items).subspan(own.first, own.size());
    const std::int64_t guard = 1 + trial % 64;
    std::vector<Value> found(own.size() + 2 * guard, prefixes[0]);
    std::vector<Value> guarded = found;
    std::copy(expected.begin(), expected.end(), guarded.begin() + guard);
    const std::span output = std::span(found).subspan(guard, own.size());
    EXPECT_TRUE(scan(context, input, output, prefixes[0], op, options) == prefixes.back());
    EXPECT_TRUE(found == guarded);
    EXPECT_TRUE(reduce(context, input, prefixes[0], op) == prefixes.back());
    if constexpr (std::is_same_v<Item, Value>) {
      std::vector<Item> in_place = slice(items, own);
      scan(context, in_place, in_place, prefixes[0], op, options);
      EXPECT_TRUE(in_place == expected);
    }
  }

  template <class Item, class Value, class Op>
  void check_lengths(Value initial, const Op& op, const std::function<void(Item&)>& adjust = {}) {
    using Pass = detail::cpu::ScanPass<Item, Value, Op>;
    constexpr std::int64_t block = Pass::block_length;
    for (const std::int64_t count :
         lengths_around({1, 4, Pass::strip, block, 5 * block + Pass::strip})) {
      std::vector<Item> items = random_items<Item>(count, count);
      if (adjust) std::for_each(items.begin(), items.end(), adjust);
      std::vector<Value> prefixes{initial};
      std::inclusive_scan(items.begin(), items.end(), std::back_inserter(prefixes), op, initial);
      check(items, prefixes, op);
    }
  }

  Context context{MPI_COMM_WORLD, {.threads = 2}};
  std::int64_t trial = 0;
};

TEST_F(Scan, TheExampleOfTheTwoSweeps) {
  const std::vector<int> items = context.rank() == 0 ? std::vector{1, 2, 3, 4} : std::vector<int>{};
  std::vector<int> sums(items.size());
  EXPECT_EQ(scan(context, items, sums, 0, std::plus(), {.algorithm = ScanAlgorithm::tree}), 10);
  EXPECT_EQ(sums, (context.rank() == 0 ? std::vector{1, 3, 6, 10} : items));
}

TEST_F(Scan, EverySizeOfItemMatchesTheStandardLibrary) {
  check_lengths<std::uint8_t>(std::uint8_t{7},
                              [](std::uint8_t a, std::uint8_t b) -> std::uint8_t { return a + b; });
  check_lengths<std::int16_t>(std::int64_t{-5}, std::plus());
  check_lengths<std::uint32_t>(std::uint32_t{0}, std::bit_xor());
  check_lengths<std::uint64_t>(std::uint64_t{1}, std::plus());
  check_lengths<Blob<3>>(Blob<3>{}, AddBytes<3>{});
  check_lengths<Blob<12>>(Blob<12>{}, AddBytes<12>{});
  check_lengths<Blob<24>>(Blob<24>{}, AddBytes<24>{});
  check_lengths<Blob<32>>(Blob<32>{}, AddBytes<32>{});
}

// The items are invertible, so that long products do not collapse to zero.
TEST_F(Scan, OperatorsNeedNotCommute) {
  check_lengths<std::uint32_t>(
      std::uint32_t{1}, [](std::uint32_t a, std::uint32_t b) { return b % 64 == 0 ? b : a; });
  check_lengths<Matrix>(Matrix{1, 2, 3, 7}, MatrixProduct{}, [](Matrix& m) {
    m = {m[0] | 1U, m[1] * 2, m[2], m[3] | 1U};
  });
  check_lengths<Affine>(Affine{3, 4}, &then, [](Affine& f) { f.factor |= 1U; });
}

TEST_F(Scan, FloatsHaveTheBitsOfTheAlignedTree) {
  for (const std::string& simd : detail::available_simd()) {
    context = Context(MPI_COMM_WORLD, {.simd = simd, .threads = 2});
    for (const std::int64_t count :
         lengths_around({1, 1024, block_of<double>, block_of<float>, 100'000})) {
      check(wide_range<float>(count), tree_prefixes(wide_range<float>(count), 0.1F), std::plus());
      check(wide_range<double>(count), tree_prefixes(wide_range<double>(count), 0.1), std::plus());
    }
  }
}

TEST_F(Scan, AnOutputTooLargeForTheCacheIsStreamed) {
  context = Context(MPI_COMM_SELF, {.threads = 2});
  const std::vector<std::uint8_t> items = random_items<std::uint8_t>(1'100'000, 1);
  std::vector<std::int64_t> prefixes{0};
  std::inclusive_scan(items.begin(), items.end(), std::back_inserter(prefixes), std::plus(),
                      prefixes[0]);
  check(items, prefixes, std::plus());
}

class BuiltinScan : public Scan {
 protected:
  // Through a stream, in three batches. Returns the first overflow.
  template <class Item, class Value>
  std::optional<std::int64_t> stream(detail::ItemType type, detail::BuiltinOp op,
                                     const std::vector<Item>& items, std::vector<Value>& values,
                                     std::int64_t chunk, bool exclusive = false) {
    detail::Site site = detail::Access::session(context)->site();
    site.chunk_items = chunk;
    const auto kernel = site.device.builtin_scan(type, op);
    detail::ScanStream scanner(site, *kernel, {exclusive, ++trial % 2 == 0});
    values.assign(items.size(), 0);
    for (int b = 0; b < 3; ++b) {
      const Range batch = detail::even_share(std::ssize(items), b, 3);
      const Range own = random_share(context, batch.size(), ++trial);
      const std::int64_t first = batch.first + own.first;
      scanner.scan(detail::readable_bytes(detail::DeviceSpan(items.data() + first, own.size())),
                   detail::writable_bytes(detail::DeviceSpan(values.data() + first, own.size())),
                   b == 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size() * sizeof(Value)),
                  MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    return scanner.first_overflow();
  }
};

using detail::BuiltinOp;
using detail::ItemType;

TEST_F(BuiltinScan, ChunksAndBatchesChangeNoBit) {
  for (const std::int64_t chunk : std::array<std::int64_t, 4>{1, 8, 1024, block_of<double>}) {
    for (const std::int64_t count : lengths_around({chunk, 3 * chunk, 6 * chunk})) {
      std::vector<double> sums;
      stream(ItemType::f64, BuiltinOp::sum, wide_range<double>(count), sums, chunk);
      EXPECT_TRUE(sums == slice(tree_prefixes(wide_range<double>(count), 0.0), {1, count + 1}))
          << count;
    }
  }
}

TEST_F(BuiltinScan, OverflowIsFoundAtItsItem) {
  constexpr std::int64_t most = INT64_MAX;
  std::vector<std::int64_t> values;
  const auto overflow = [&](BuiltinOp op, const std::vector<std::int64_t>& items,
                            bool exclusive = false) {
    return stream(ItemType::i64, op, items, values, block_of<std::int64_t>, exclusive);
  };
  // A subtree may wrap around where no prefix does.
  EXPECT_EQ(overflow(BuiltinOp::sum, {-most, 0, most, most}), std::nullopt);
  EXPECT_EQ(values.back(), most);
  EXPECT_EQ(overflow(BuiltinOp::sum, {most, 0, 1}), 2);
  EXPECT_EQ(overflow(BuiltinOp::sum, {most, 0, 1}, true), std::nullopt);
  EXPECT_EQ(overflow(BuiltinOp::sum, std::vector<std::int64_t>(90'000, most / 40'000)), 40'000);
  EXPECT_EQ(overflow(BuiltinOp::prod, std::vector<std::int64_t>(70, -2)), 63);
  EXPECT_EQ(overflow(BuiltinOp::prod, {0, 1, most, most}), std::nullopt);
}

// Two items in the middle of a strip take the sum past its limit and back, or just to it.
TEST_F(BuiltinScan, AnOverflowThatIsUndoneIsFound) {
  const auto overflow = [&]<class Item, class Value>(ItemType type, Value start, Item first,
                                                     Item second) {
    const detail::Site site = detail::Access::session(context)->site();
    const auto kernel = site.device.builtin_scan(type, BuiltinOp::sum);
    std::vector<Item> items(1024);
    items[300] = first;
    items[301] = second;
    std::vector<Value> sums(items.size());
    detail::Buffer<std::byte> scratch(site.device, kernel->scratch_bytes(1024));
    alignas(64) detail::ScanCarry<Value> carry{};
    carry.initial = carry.prefix = start;
    kernel->scan({items.data(), sums.data(), 1024, &carry, scratch.span().data()}, site.on);
    return carry.first_overflow;
  };
  constexpr std::int64_t none = detail::ScanPlace::none;
  EXPECT_EQ(overflow(ItemType::i64, std::int64_t{1}, INT64_MAX, -INT64_MAX), 300);
  EXPECT_EQ(overflow(ItemType::i64, std::int64_t{-2}, -INT64_MAX, INT64_MAX), 300);
  EXPECT_EQ(overflow(ItemType::i64, std::int64_t{0}, INT64_MAX, -INT64_MAX), none);
  EXPECT_EQ(overflow(ItemType::u64, std::uint64_t{1}, UINT64_MAX, std::uint64_t{1}), 300);
  EXPECT_EQ(overflow(ItemType::i32, INT64_MAX - 5, 6, -6), 300);
  EXPECT_EQ(overflow(ItemType::i32, INT64_MIN + 5, -6, 6), 300);
  EXPECT_EQ(overflow(ItemType::i32, INT64_MAX - 5, 5, -5), none);
  EXPECT_EQ(overflow(ItemType::u32, UINT64_MAX - 5, 5U, UINT32_MAX), 301);
}

TEST_F(Scan, EveryInstructionSetDealsAndCollectsEverySize) {
  for (const std::string& simd : detail::available_simd()) {
    context = Context(MPI_COMM_WORLD, {.simd = simd, .threads = 1});
    const detail::Site site = detail::Access::session(context)->site();
    const detail::cpu::MoveKernels& moves = detail::cpu::workers_of(site.device).moves();
    const std::vector<std::uint8_t> items = random_items<std::uint8_t>(512, 1);
    for (int s = 0; s < 4; ++s) {
      const int size = 1 << s;
      alignas(64) std::array<std::uint8_t, 512> planes{};
      std::array<std::uint8_t, 512> expected{};
      for (int at = 0; at < 512; ++at)
        expected[at / size % 4 * 128 + at / size / 4 * size + at % size] = items[at];
      moves.deal[s](items.data(), 128 / size, planes.data());
      EXPECT_EQ(planes, expected) << simd << ", " << size;
      std::vector<std::uint8_t> back(items.size());
      moves.collect[s](planes.data(), 128 / size, back.data());
      EXPECT_EQ(back, items) << simd << ", " << size;
    }
  }
}

TEST_F(Scan, BadArgumentsAndThrowingFunctorsFailOnAllRanks) {
  const bool is_last = context.rank() == context.ranks() - 1;
  std::vector<int> items(100'000, 1);
  std::vector<int> sums(is_last ? 5 : items.size());
  EXPECT_THAT(message_of([&] { scan(context, items, sums); }), HasSubstr("100000 items, 5 places"));
  EXPECT_THAT(
      message_of([&] { scan(context, std::span(items).first(9), std::span(items).subspan(1, 9)); }),
      HasSubstr("overlaps"));
  if (is_last) items[70'000] = -1'000'000;
  const auto picky = [](int a, int b) {
    return std::min(a, b) < 0 ? throw std::domain_error("negative") : a + b;
  };
  EXPECT_THAT(message_of([&] { scan(context, items, items, 0, picky); }), HasSubstr("negative"));
}

}  // namespace
}  // namespace foxgrid::test
