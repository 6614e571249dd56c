// The types, operators and rules that every back end has precompiled.
#pragma once

#include <array>
#include <cstdint>

namespace foxgrid::detail {

enum class ItemType { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

// Returns body(T{}) for the type.
template <class Body>
decltype(auto) visit_type(ItemType type, const Body& body) {
  // NOLINTBEGIN(bugprone-branch-clone)
  switch (type) {
    case ItemType::i8:
      return body(std::int8_t{});
    case ItemType::u8:
      return body(std::uint8_t{});
    case ItemType::i16:
      return body(std::int16_t{});
    case ItemType::u16:
      return body(std::uint16_t{});
    case ItemType::i32:
      return body(std::int32_t{});
    case ItemType::u32:
      return body(std::uint32_t{});
    case ItemType::i64:
      return body(std::int64_t{});
    case ItemType::u64:
      return body(std::uint64_t{});
    case ItemType::f32:
      return body(float{});
    case ItemType::f64:
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
  return body(double{});
}

inline std::int64_t bytes_of(ItemType type) {
  return visit_type(type, [](auto item) { return std::int64_t{sizeof item}; });
}

// Each starts from its identity. Sums and products of integers widen to 64 bits, as NumPy's do,
// and report overflow. Min and max keep the first NaN.
enum class BuiltinOp { sum, prod, min, max };

inline ItemType value_type_of(ItemType item, BuiltinOp op) {
  if (op == BuiltinOp::min || op == BuiltinOp::max || item >= ItemType::f32) return item;
  return static_cast<int>(item) % 2 == 0 ? ItemType::i64 : ItemType::u64;
}

// Passes an item if (low <= item && item <= high) != outside. Integers need low <= high. The bounds
// are items, in the first bytes of these words. Every comparison with a constant has this form.
struct Interval {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  bool outside = false;
};

struct BuiltinRule {
  enum class Kind { select_if, select_flagged, unique, partition_if, partition_flagged, three_way };

  Kind kind = Kind::select_if;
  std::array<Interval, 2> tests = {};
};

}  // namespace foxgrid::detail
