// Select and partition on the CPU. A block's groups are packed in cache, its counts join the
// carry, and then they are copied out. A block is read whole before any later one is written,
// which is why select works in place.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "kernels/cpu/workers.hpp"
#include "kernels/integers.hpp"
#include "kernels/partition_kernel.hpp"

namespace foxgrid::detail::cpu {

template <class Item, class Rule>
class PartitionPass final : public BlockPass {
 public:
  static constexpr std::int64_t item_bytes = sizeof(Item);
  static constexpr std::int64_t tile = round_up(ceil_div(2048, item_bytes), 64);
  static constexpr std::int64_t block_length =
      tile * std::max<std::int64_t>(1, 65536 / (tile * item_bytes));

  struct alignas(64) Scratch {
    alignas(64) std::byte
        packed[Rule::kept][round_up((block_length + 1) * item_bytes + MoveKernels::slack, 64)];
    std::uint8_t groups[tile];
    std::int64_t counts[Rule::kept];
    std::int64_t starts[Rule::kept];
    bool keeps_first;
  };

  PartitionPass(const Workers& workers, const Rule& rule, const PartitionPiece& piece)
      : workers_(workers),
        rule_(rule),
        piece_(piece),
        items_(static_cast<const Item*>(piece.input)) {}

  void read(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    std::fill_n(s.counts, Rule::kept, 0);
    const Range range = range_of(block);
    for (std::int64_t first = range.first; first < range.last; first += tile) {
      const std::int64_t count = std::min(tile, range.last - first);
      // A block's first item waits for the link, where the item before it is safe to read.
      const std::int64_t skipped = Rule::reads_previous && first == range.first ? 1 : 0;
      s.groups[0] = most_groups;
      workers_.vectorized(
          [&] { classify(rule_, first + skipped, count - skipped, s.groups + skipped); });
      for (std::uint8_t g = 0; g < Rule::kept; ++g) {
        s.counts[g] +=
            pack(first, count, s.groups, g, s.packed[g] + (lead + s.counts[g]) * item_bytes);
      }
    }
  }

  void link(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    PartitionCarry& carry = *piece_.carry;
    if constexpr (Rule::reads_previous) {
      static_assert(Rule::kept == 1);
      const Range range = range_of(block);
      Item* previous = reinterpret_cast<Item*>(&carry + 1);
      s.keeps_first = !carry.has_previous || rule_.group(items_[range.first], *previous, 0) == 0;
      std::memcpy(s.packed[0], items_ + range.first, item_bytes);
      std::memcpy(previous, items_ + range.last - 1, item_bytes);
      carry.has_previous = true;
      s.counts[0] += s.keeps_first ? 1 : 0;
    }
    for (int g = 0; g < Rule::kept; ++g) {
      s.starts[g] = carry.counts[g];
      carry.counts[g] += s.counts[g];
    }
  }

  void write(std::int64_t /*block*/, std::byte* own) override {
    if (piece_.outputs[0] == nullptr) return;
    const Scratch& s = *reinterpret_cast<Scratch*>(own);
    const std::int64_t unused = Rule::reads_previous && !s.keeps_first ? 1 : 0;
    for (int g = 0; g < Rule::kept; ++g) {
      workers_.copy_out(static_cast<Item*>(piece_.outputs[g]) + s.starts[g],
                        s.packed[g] + unused * item_bytes, s.counts[g] * item_bytes,
                        piece_.count * item_bytes);
    }
  }

 private:
  static constexpr std::int64_t lead = Rule::reads_previous ? 1 : 0;  // room for the first item

  [[nodiscard]] Range range_of(std::int64_t block) const {
    return overlap({block * block_length, (block + 1) * block_length}, {0, piece_.count});
  }

  // The rule is a copy, so that the compiler knows that no store changes it.
  void classify(const Rule rule, std::int64_t first, std::int64_t count,
                std::uint8_t* __restrict groups) const {
    const Item* items = items_ + first;
    const std::uint8_t* flags = Rule::reads_flags ? piece_.flags + first : nullptr;
    for (std::int64_t i = 0; i < count; ++i) {
      groups[i] = static_cast<std::uint8_t>(
          rule.group(items[i], items[i - lead], Rule::reads_flags ? flags[i] : 0));
    }
  }

  std::int64_t pack(std::int64_t first, std::int64_t count, const std::uint8_t* groups,
                    std::uint8_t group, std::byte* to) const {
    std::int64_t packed = 0;
    if (piece_.outputs[0] == nullptr) {
      workers_.vectorized([&] {
        std::uint16_t matches = 0;
        for (std::int64_t i = 0; i < count; ++i) matches += groups[i] == group ? 1 : 0;
        packed = matches;
      });
      return packed;
    }
    if constexpr (std::has_single_bit(sizeof(Item)) && sizeof(Item) <= 8) {
      const auto compress = workers_.moves().compress[std::countr_zero(sizeof(Item))];
      if (compress != nullptr) return compress(items_ + first, groups, count, group, to);
    }
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + packed * item_bytes, items_ + first + i, item_bytes);
      packed += groups[i] == group ? 1 : 0;
    }
    return packed;
  }

  const Workers& workers_;
  const Rule& rule_;
  const PartitionPiece& piece_;
  const Item* items_;
};

template <class Item, class Rule>
class Partition final : public PartitionKernel {
 public:
  static_assert(std::is_trivially_copyable_v<Item>);

  Partition(Device& device, const Rule& rule) : workers_(workers_of(device)), rule_(rule) {}

  [[nodiscard]] PartitionTraits traits() const override { return traits_of<Item, Rule>; }
  [[nodiscard]] std::int64_t scratch_bytes(std::int32_t /*count*/) const override {
    return workers_.threads() * own_bytes;
  }

  void partition(const PartitionPiece& piece, Stream& on) override {
    on.synchronize();
    Pass pass(workers_, rule_, piece);
    workers_.run(pass, ceil_div(piece.count, Pass::block_length), piece.scratch, own_bytes);
  }

 private:
  using Pass = PartitionPass<Item, Rule>;
  static constexpr std::int64_t own_bytes = sizeof(typename Pass::Scratch);

  const Workers& workers_;
  Rule rule_;
};

}  // namespace foxgrid::detail::cpu
