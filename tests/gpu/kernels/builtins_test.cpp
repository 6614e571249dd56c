// Every precompiled kernel, as the Device hands it out.
#include <limits>

#include "gpu/kernels/models.hpp"

namespace foxgrid::test {
namespace {

using detail::BuiltinOp;
using detail::ItemType;
using Kind = detail::BuiltinRule::Kind;

// Over two of the largest tiles.
constexpr std::int64_t count = 35'003;

Lengths lengths() { return {{4, 4}, {301, 512}, {count, 1 << 15}}; }

class GpuBuiltins : public GpuTest, public testing::WithParamInterface<int> {
 protected:
  static ItemType type() { return static_cast<ItemType>(GetParam()); }

  void check_op(BuiltinOp op, const ScanModel& model) {
    SCOPED_TRACE(static_cast<int>(op));
    check(*device().builtin_scan(type(), op), model, lengths());
  }

  template <class T>
  void check_scans() {
    // They spread as they go, so the least and the largest keep changing.
    const auto items = generate(count, [](std::int64_t i) {
      const double spread = static_cast<double>(bits_at(i) % 2001) / 1000 - 1;
      return static_cast<T>((std::is_signed_v<T> ? 0 : 128) + spread * 127 * (i + 1.0) / count);
    });
    using Limits = std::numeric_limits<T>;
    const T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T bottom = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    check_op(BuiltinOp::min, serial_model(items, top, [](T a, T b) { return std::min(a, b); }));
    check_op(BuiltinOp::max, serial_model(items, bottom, [](T a, T b) { return std::max(a, b); }));
    if constexpr (std::is_integral_v<T>) {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      check_op(BuiltinOp::sum, serial_model(items, Wide{0}, std::plus<Wide>()));
      // 3^40 is between 2^63 and 2^64.
      const auto factors = generate(count, [](std::int64_t i) {
        return static_cast<T>(i % 800 == 7                                 ? 3
                              : std::is_signed_v<T> && bits_at(i) % 2 == 0 ? -1
                                                                           : 1);
      });
      const auto wrapping = [](Wide a, Wide b) {
        return static_cast<Wide>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
      };
      ScanModel product = serial_model(factors, Wide{1}, wrapping);
      product.first_overflow = (std::is_signed_v<T> ? 39 : 40) * 800 + 7;
      check_op(BuiltinOp::prod, product);
    } else {
      check_op(BuiltinOp::sum, tree_model(items, T{0}, std::plus<T>()));
      const auto factors = generate(count, [&](std::int64_t i) { return 1 + items[i] / 9999; });
      check_op(BuiltinOp::prod, tree_model(factors, T{1}, std::multiplies<T>()));
    }
  }

  template <class T>
  void check_rules() {
    constexpr std::int64_t stretch = 3000;
    const auto items = generate_runs(count, stretch, [](std::int64_t run) {
      return static_cast<T>(static_cast<int>(bits_at(run) % 200) - (std::is_signed_v<T> ? 100 : 0));
    });
    const T low = std::is_signed_v<T> ? -20 : 20;
    const auto interval = [](T least, T most, bool outside) {
      detail::Interval result{.outside = outside};
      std::memcpy(&result.low, &least, sizeof least);
      std::memcpy(&result.high, &most, sizeof most);
      return result;
    };
    const auto check_rule = [&](Kind kind, const PartitionModel& model) {
      SCOPED_TRACE(static_cast<int>(kind));
      const detail::BuiltinRule rule{kind, {interval(low, 50, false), interval(0, 70, true)}};
      check(*device().builtin_partition(type(), rule), model, lengths());
    };
    const auto first = [=](T item) { return low <= item && item <= 50; };
    const auto second = [](T item) { return std::clamp<T>(item, 0, 70) != item; };
    check_rule(Kind::select_if, if_model(items, first));
    check_rule(Kind::partition_if, if_model(items, first));
    check_rule(Kind::select_flagged, flagged_model(items, stretch + 1));
    check_rule(Kind::partition_flagged, flagged_model(items, stretch + 1));
    check_rule(Kind::unique, unique_model(items, std::equal_to()));
    check_rule(Kind::three_way, three_way_model(items, first, second));
  }
};

TEST_P(GpuBuiltins, Scans) {
  detail::visit_type(type(), [&](auto item) { check_scans<decltype(item)>(); });
}

TEST_P(GpuBuiltins, SelectsAndPartitions) {
  detail::visit_type(type(), [&](auto item) { check_rules<decltype(item)>(); });
}

INSTANTIATE_TEST_SUITE_P(EveryType, GpuBuiltins,
                         testing::Range(0, static_cast<int>(ItemType::f64) + 1));

}  // namespace
}  // namespace foxgrid::test
