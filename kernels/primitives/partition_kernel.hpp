// The seam for select and partition, which are one algorithm: a rule puts each item in a group,
// and each group is written in its original order. Select keeps only the first group.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/base/portable.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail {

inline constexpr int most_groups = 3;

// What is carried from piece to piece. The last item so far follows it directly, if the rule
// reads the previous item.
struct alignas(64) PartitionCarry {
  std::int64_t counts[most_groups] = {};  // so far, of the groups that are kept
  bool has_previous = false;
};

// The next items of a stream. All pointers are to the device's memory. Items need only their
// type's alignment; the carry and the scratch are aligned to 64 bytes.
//
// An item of a kept group g goes to outputs[g][counts[g]++]. Nothing else of an output is
// touched. If outputs[0] is null, so are the others, and the items are only counted. With one
// kept group, outputs[0] + counts[0] may be `input` or lie before it in the same array.
struct PartitionPiece {
  const void* input = nullptr;
  const std::uint8_t* flags = nullptr;
  std::array<void*, most_groups> outputs = {};
  std::int32_t count = 0;  // from 1 to 2^30
  PartitionCarry* carry = nullptr;
  void* scratch = nullptr;  // holds anything at the call
};

struct PartitionTraits {
  std::int64_t item_bytes = 0;
  int kept = 0;
  bool reads_flags = false;
  bool reads_previous = false;
};

class PartitionKernel {
 public:
  virtual ~PartitionKernel() = default;

  [[nodiscard]] virtual PartitionTraits traits() const = 0;
  // Enough for any piece of up to `count` items.
  [[nodiscard]] virtual std::int64_t scratch_bytes(std::int32_t count) const = 0;
  virtual void partition(const PartitionPiece& piece, Stream& on) = 0;
};

// A rule has these constants, and group(item, previous, flag), which returns 0, 1 or 2. An item
// of a group that is not kept is dropped. The arguments that a rule does not read may hold
// anything. If it reads the previous item, a stream's first is in group 0 whatever it says.
template <int Kept, bool Flags = false, bool Previous = false>
struct RuleBase {
  static constexpr int kept = Kept;
  static constexpr bool reads_flags = Flags;
  static constexpr bool reads_previous = Previous;
};

template <class Item, class Rule>
inline constexpr PartitionTraits traits_of{sizeof(Item), Rule::kept, Rule::reads_flags,
                                           Rule::reads_previous};

template <int Kept, class Test>
struct IfRule : RuleBase<Kept> {
  Test test;

  template <class Item>
  FOXGRID_HOST_DEVICE int group(const Item& item, const Item& /*previous*/,
                                std::uint8_t /*flag*/) const {
    return test(item) ? 0 : 1;
  }
};

template <int Kept>
struct FlagRule : RuleBase<Kept, true> {
  template <class Item>
  FOXGRID_HOST_DEVICE int group(const Item& /*item*/, const Item& /*previous*/,
                                std::uint8_t flag) const {
    return flag != 0 ? 0 : 1;
  }
};

template <class Equal>
struct UniqueRule : RuleBase<1, false, true> {
  Equal equal;

  template <class Item>
  FOXGRID_HOST_DEVICE int group(const Item& item, const Item& previous,
                                std::uint8_t /*flag*/) const {
    return equal(previous, item) ? 1 : 0;
  }
};

template <class First, class Second>
struct ThreeWayRule : RuleBase<3> {
  First first;
  Second second;

  template <class Item>
  FOXGRID_HOST_DEVICE int group(const Item& item, const Item& /*previous*/,
                                std::uint8_t /*flag*/) const {
    if (first(item)) return 0;
    return second(item) ? 1 : 2;
  }
};

}  // namespace foxgrid::detail
