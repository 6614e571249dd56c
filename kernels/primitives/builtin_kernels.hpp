// The functors behind builtins.hpp, and the factories that a back end instantiates with its own
// Scan<Item, Value, Op> and Partition<Item, Rule> templates.
#pragma once

#include <cstring>
#include <limits>
#include <memory>
#include <type_traits>

#include "kernels/primitives/builtins.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/primitives/scan_kernel.hpp"

namespace foxgrid::detail {

template <class T>
struct Sum {
  FOXGRID_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
    } else {
      return a + b;
    }
  }
  FOXGRID_HOST_DEVICE bool overflows(T a, T b) const requires std::is_integral_v<T> {
    const T sum = (*this)(a, b);
    return std::is_signed_v<T> ? ((a ^ sum) & (b ^ sum)) >> 63 != 0 : sum < a;
  }
  // A cheaper test for the CPU, of the `count` + 1 prefixes around up to 2^30 items. A signed sum
  // cannot wrap around from the middle half of its range and land there again, and an unsigned one
  // falls when it wraps. Narrow items together move it no further than a single wide one can.
  template <class Item>
  [[nodiscard]] bool may_overflow(const T* prefixes, std::int64_t count) const {
    const std::int64_t step = sizeof(Item) <= 4 ? count : 1;
    std::uint64_t any = 0;
    if constexpr (std::is_signed_v<T>) {
      const auto shifted = [](T sum) { return static_cast<std::uint64_t>(sum) + (1ULL << 62U); };
      for (std::int64_t i = 0; i < count; i += step) any |= shifted(prefixes[i]);
      return (any | shifted(prefixes[count])) >> 63U != 0;
    } else {
      for (std::int64_t i = 0; i < count; i += step)
        any |= prefixes[i + step] < prefixes[i] ? 1U : 0U;
      return any != 0;
    }
  }
};

template <class T>
struct Multiply {
  FOXGRID_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    } else {
      return a * b;
    }
  }
  FOXGRID_HOST_DEVICE bool overflows(T a, T b) const requires std::is_integral_v<T> {
    __extension__ using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    return static_cast<Wide>(a) * b != (*this)(a, b);
  }
};

// Of equal items, and of NaNs, the first wins. So the operator is associative to the bit.
template <class T, bool Largest>
struct Extreme {
  static constexpr bool exact = true;

  FOXGRID_HOST_DEVICE T operator()(T a, T b) const {
    const bool beats = Largest ? !(b <= a) : !(b >= a);
    if constexpr (std::is_integral_v<T>) {
      return beats ? b : a;
    } else {
      return beats && a == a ? b : a;  // NOLINT(misc-redundant-expression)
    }
  }
};

// Integers come as unsigned ones: their distance from `low` wraps around, whatever their sign.
template <class T>
struct InInterval {
  T low;
  T high;
  bool outside;

  static InInterval from(const Interval& interval) {
    InInterval test{{}, {}, interval.outside};
    std::memcpy(&test.low, &interval.low, sizeof(T));
    std::memcpy(&test.high, &interval.high, sizeof(T));
    return test;
  }
  FOXGRID_HOST_DEVICE bool operator()(T item) const {
    if constexpr (std::is_integral_v<T>) {
      return (static_cast<T>(item - low) <= static_cast<T>(high - low)) != outside;
    } else {
      return ((low <= item) & (item <= high)) != outside;
    }
  }
};

struct Equal {
  template <class T>
  FOXGRID_HOST_DEVICE bool operator()(const T& a, const T& b) const {
    return a == b;
  }
};

template <template <class, class, class> class Scan, class Backend>
std::unique_ptr<ScanKernel> make_builtin_scan(Backend& backend, ItemType type, BuiltinOp op) {
  return visit_type(type, [&]<class T>(T) -> std::unique_ptr<ScanKernel> {
    using Limits = std::numeric_limits<T>;
    using Wide =
        std::conditional_t<std::is_integral_v<T>,
                           std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>, T>;
    const auto make = [&]<class Value, class Op>(Value initial, Op functor) {
      return std::make_unique<Scan<T, Value, Op>>(backend, initial, functor);
    };
    constexpr T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    constexpr T bottom = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    if (op == BuiltinOp::sum) return make(Wide{0}, Sum<Wide>{});
    if (op == BuiltinOp::prod) return make(Wide{1}, Multiply<Wide>{});
    if (op == BuiltinOp::min) return make(top, Extreme<T, false>{});
    return make(bottom, Extreme<T, true>{});
  });
}

template <int Bytes>
using UnsignedOfSize =
    std::conditional_t<Bytes <= 2, std::conditional_t<Bytes == 1, std::uint8_t, std::uint16_t>,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>;

template <template <class, class> class Partition, class Backend>
std::unique_ptr<PartitionKernel> make_builtin_partition(Backend& backend, ItemType type,
                                                        const BuiltinRule& rule) {
  return visit_type(type, [&]<class T>(T) -> std::unique_ptr<PartitionKernel> {
    using Kind = BuiltinRule::Kind;
    using Bits = UnsignedOfSize<sizeof(T)>;
    using Item = std::conditional_t<std::is_integral_v<T>, Bits, T>;
    using Test = InInterval<Item>;
    const auto make = [&]<class Moved, class Rule>(Moved, Rule functor) {
      return std::make_unique<Partition<Moved, Rule>>(backend, functor);
    };
    const Test first = Test::from(rule.tests[0]);
    if (rule.kind == Kind::select_if) return make(Item{}, IfRule<1, Test>{{}, first});
    if (rule.kind == Kind::partition_if) return make(Item{}, IfRule<2, Test>{{}, first});
    if (rule.kind == Kind::select_flagged) return make(Bits{}, FlagRule<1>{});
    if (rule.kind == Kind::partition_flagged) return make(Bits{}, FlagRule<2>{});
    if (rule.kind == Kind::unique) return make(Item{}, UniqueRule<Equal>{});
    return make(Item{}, ThreeWayRule<Test, Test>{{}, first, Test::from(rule.tests[1])});
  });
}

}  // namespace foxgrid::detail
