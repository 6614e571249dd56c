// Select and partition on the CPU. A block's groups are packed in cache, its counts join the
// carry, and then they are copied out. A block is read whole before any later one is written,
// which is why select works in place.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "kernels/base/integers.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/primitives/partition_kernel.hpp"

namespace foxgrid::detail::cpu {

template <class Item, class Rule>
class PartitionPass final : public BlockPass {
 public:
  static constexpr std::int64_t item_bytes = sizeof(Item);
  static constexpr std::int64_t tile = round_up(ceil_div(4096, item_bytes), 64);
  static constexpr std::int64_t block_length =
      tile * std::max<std::int64_t>(1, (256 << 10) / (tile * item_bytes));

  struct Packed {
    alignas(64) std::byte
        items[Rule::kept][round_up((block_length + 1) * item_bytes + MoveKernels::slack, 64)];
    std::int64_t counts[Rule::kept];
    std::int64_t starts[Rule::kept];
    bool keeps_first;
  };

  struct alignas(64) Scratch {
    Packed blocks[2];  // one is filled while the other is written
    int latest;
  };

  PartitionPass(const Workers& workers, const Rule& rule, const PartitionPiece& piece)
      : workers_(workers),
        rule_(rule),
        piece_(piece),
        items_(static_cast<const Item*>(piece.input)) {}

  void read(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    pack_block(block, 1, s.blocks[s.latest = 0], [](std::int64_t /*tiles_done*/) {});
  }

  void link(std::int64_t block, std::byte* own) override {
    Packed& s = latest_in(own);
    PartitionCarry& carry = *piece_.carry;
    if constexpr (Rule::reads_previous) {
      static_assert(Rule::kept == 1);
      const Range range = range_of(block);
      Item* previous = reinterpret_cast<Item*>(&carry + 1);
      s.keeps_first = !carry.has_previous || rule_.group(items_[range.first], *previous, 0) == 0;
      std::memcpy(s.items[0], items_ + range.first, item_bytes);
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
    Written written{};
    copy_share(latest_in(own), tiles, written);
  }

  void write_and_read(std::int64_t block, std::int64_t next, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    const Packed& ready = s.blocks[s.latest];
    Written written{};
    pack_block(next, next - block, s.blocks[s.latest ^= 1],
               [&](std::int64_t tiles_done) { copy_share(ready, tiles_done, written); });
    copy_share(ready, tiles, written);
  }

 private:
  static constexpr std::int64_t lead = Rule::reads_previous ? 1 : 0;  // room for the first item
  static constexpr std::int64_t tiles = block_length / tile;
  using Written = std::array<std::int64_t, Rule::kept>;  // bytes

  static Packed& latest_in(std::byte* own) {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    return s.blocks[s.latest];
  }

  template <class AfterTile>
  void pack_block(std::int64_t block, std::int64_t stride, Packed& s,
                  const AfterTile& after_tile) const {
    std::fill_n(s.counts, Rule::kept, 0);
    alignas(64) std::uint8_t groups[tile];
    const Range range = range_of(block);
    for (std::int64_t first = range.first, done = 0; first < range.last; first += tile) {
      const std::int64_t count = std::min(tile, range.last - first);
      // A block's first item waits for the link, where the item before it is safe to read.
      const std::int64_t skipped = Rule::reads_previous && first == range.first ? 1 : 0;
      groups[0] = most_groups;
      workers_.vectorized(
          [&] { classify(rule_, first + skipped, count - skipped, groups + skipped); });
      const std::int64_t ahead =
          read_ahead(done * tile * item_bytes, block_length * item_bytes, stride);
      for (std::uint8_t g = 0; g < Rule::kept; ++g)
        s.counts[g] +=
            pack(first, count, groups, g, s.items[g] + (lead + s.counts[g]) * item_bytes, ahead);
      after_tile(++done);
    }
  }

  // Goes on to `share` tiles' worth of each group. Only the whole can end inside a cache line.
  void copy_share(const Packed& s, std::int64_t share, Written& written) const {
    if (piece_.outputs[0] == nullptr) return;
    const std::int64_t unused = Rule::reads_previous && !s.keeps_first ? item_bytes : 0;
    for (int g = 0; g < Rule::kept; ++g) {
      auto* to = static_cast<std::byte*>(piece_.outputs[g]) + s.starts[g] * item_bytes;
      std::int64_t end = s.counts[g] * item_bytes * share / tiles;
      if (share < tiles) end -= past_line(to + end);
      if (end <= written[g]) continue;
      workers_.copy_out(to + written[g], s.items[g] + unused + written[g], end - written[g],
                        piece_.count * item_bytes);
      written[g] = end;
    }
  }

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
                    std::uint8_t group, std::byte* to, std::int64_t ahead) const {
    std::int64_t packed = 0;
    if (piece_.outputs[0] == nullptr) {
      prefetch_lines(reinterpret_cast<const std::byte*>(items_ + first) + ahead,
                     count * item_bytes);
      workers_.vectorized([&] {
        std::uint16_t matches = 0;
        for (std::int64_t i = 0; i < count; ++i) matches += groups[i] == group ? 1 : 0;
        packed = matches;
      });
      return packed;
    }
    if constexpr (std::has_single_bit(sizeof(Item)) && sizeof(Item) <= 8) {
      const auto compress = workers_.moves().compress[std::countr_zero(sizeof(Item))];
      if (compress != nullptr) return compress(items_ + first, groups, count, group, to, ahead);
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
