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
#include "kernels/cpu/paced_traffic.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/primitives/partition_kernel.hpp"

namespace foxgrid::detail::cpu {

template <class Item, class Rule>
class PartitionPass final : public BlockPass {
 public:
  static constexpr std::int64_t item_bytes = sizeof(Item);
  static constexpr std::int64_t tile = round_up(ceil_div(1024, item_bytes), 64);
  static constexpr std::int64_t tiles_in(std::int64_t block_bytes) {
    return std::max<std::int64_t>(1, block_bytes / (tile * item_bytes));
  }
  // At most.
  static constexpr std::int64_t block_length = tile * tiles_in(Workers::most_block_bytes);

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
        items_(static_cast<const Item*>(piece.input)),
        tiles_(tiles_in(workers.block_bytes())) {
    if constexpr (is_word)
      split_ = workers.moves().split[Rule::kept - 1][std::countr_zero(sizeof(Item))];
  }

  [[nodiscard]] std::int64_t blocks() const { return ceil_div(piece_.count, tiles_ * tile); }

  void read(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    Outputs none;
    pack_block(block, workers_.threads(), s.blocks[s.latest = 0], none);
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
    for (Output& output : outputs_of(latest_in(own))) output.finish();
  }

  void write_and_read(std::int64_t block, std::int64_t next, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    Outputs outputs = outputs_of(s.blocks[s.latest]);
    pack_block(next, next - block, s.blocks[s.latest ^= 1], outputs);
    for (Output& output : outputs) output.finish();
  }

 private:
  static constexpr std::int64_t lead = Rule::reads_previous ? 1 : 0;  // room for the first item
  static constexpr bool is_word = std::has_single_bit(sizeof(Item)) && sizeof(Item) <= 8;

  // A packed group, of which a share is written for each tile of the next block.
  struct Output {
    WriteBehind writer;
    const std::byte* due = nullptr;
    const std::byte* end = nullptr;
    std::int64_t share_bytes = 0;

    void write_share() {
      due += std::min<std::int64_t>(share_bytes, end - due);
      prefetch_nearest(due, share_bytes);
      writer.write_lines(due);
    }
    void write_shares(std::int64_t shares) {
      due += std::min<std::int64_t>(shares * share_bytes, end - due);
      writer.write_lines(due);
    }
    void finish() { writer.write_all(end); }
  };
  using Outputs = std::array<Output, Rule::kept>;

  static Packed& latest_in(std::byte* own) {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    return s.blocks[s.latest];
  }

  [[nodiscard]] Outputs outputs_of(const Packed& s) const {
    Outputs outputs;
    if (piece_.outputs[0] == nullptr) return outputs;
    const MoveKernels::Copy copy = workers_.copy_for(piece_.count * item_bytes);
    for (int g = 0; g < Rule::kept; ++g) {
      const std::byte* from =
          s.items[g] + (Rule::reads_previous && !s.keeps_first ? item_bytes : 0);
      auto* to = static_cast<std::byte*>(piece_.outputs[g]) + s.starts[g] * item_bytes;
      const std::int64_t bytes = s.counts[g] * item_bytes;
      // The nearest number of whole lines, so that the copy's loop is predicted.
      outputs[g] = {{copy, to, from}, from, from + bytes, (bytes / tiles_ + 32) / 64 * 64};
    }
    return outputs;
  }

  void pack_block(std::int64_t block, std::int64_t stride, Packed& s, Outputs& outputs) const {
    std::fill_n(s.counts, Rule::kept, 0);
    workers_.vectorized([&] {
      if constexpr (is_word) {
        if (split_ != nullptr) return pack_all_groups(range_of(block), stride, s, outputs);
      }
      pack_each_group(range_of(block), stride, s, outputs);
    });
  }

  // A tile is classified and then packed once for each group, and some traffic follows each part.
  void pack_each_group(Range range, std::int64_t stride, Packed& s, Outputs& outputs) const {
    ReadAhead items(items_ + range.first, tiles_ * tile * item_bytes, stride);
    ReadAhead flags = flags_ahead(range, stride);
    alignas(64) std::uint8_t groups[tile];
    for (std::int64_t done = 0; done < range.size(); done += tile) {
      const std::int64_t first = range.first + done;
      const std::int64_t count = std::min(tile, range.size() - done);
      classify_in_block(range, first, count, groups);
      if constexpr (Rule::reads_flags) flags.keep_ahead_of(done + tile);
      for (std::uint8_t g = 0; g < Rule::kept; ++g) {
        items.keep_ahead_of(done * item_bytes + (g + 1) * (tile * item_bytes / (Rule::kept + 1)));
        s.counts[g] +=
            pack(first, count, groups, g, s.items[g] + (lead + s.counts[g]) * item_bytes);
        outputs[g].write_share();
      }
      items.keep_ahead_of((done + tile) * item_bytes);
    }
  }

  // The split prefetches a line for each that it reads, so it can take several tiles at once.
  void pack_all_groups(Range range, std::int64_t stride, Packed& s, Outputs& outputs) const {
    constexpr std::int64_t most_tiles = 4;
    const bool only_counts = piece_.outputs[0] == nullptr;
    const std::int64_t step = only_counts ? tile : most_tiles * tile;
    const std::int64_t block_bytes = tiles_ * tile * item_bytes;
    ReadAhead flags = flags_ahead(range, stride);
    alignas(64) std::uint8_t groups[most_tiles * tile];
    std::byte* ends[Rule::kept];
    for (int g = 0; g < Rule::kept; ++g) ends[g] = s.items[g] + lead * item_bytes;
    for (std::int64_t done = 0; done < range.size(); done += step) {
      const std::int64_t first = range.first + done;
      const std::int64_t count = std::min(step, range.size() - done);
      const bool stays_in_block = done * item_bytes + prefetch_distance < block_bytes;
      const std::int64_t ahead =
          prefetch_distance + (stays_in_block ? 0 : stride - 1) * block_bytes;
      classify_in_block(range, first, count, groups);
      if constexpr (Rule::reads_flags) flags.keep_ahead_of(done + step);
      if (only_counts) {
        prefetch_lines(reinterpret_cast<const std::byte*>(items_ + first) + ahead,
                       tile * item_bytes);
        for (std::uint8_t g = 0; g < Rule::kept; ++g)
          s.counts[g] += workers_.moves().count_members(groups, count, g);
        continue;
      }
      outputs[0].write_shares(most_tiles);
      split_(items_ + first, groups, count, ends, ahead);
      for (int g = 1; g < Rule::kept; ++g) outputs[g].write_shares(most_tiles);
    }
    for (int g = 0; g < Rule::kept; ++g) s.counts[g] += (ends[g] - s.items[g]) / item_bytes - lead;
  }

  [[nodiscard]] ReadAhead flags_ahead(Range block, std::int64_t stride) const {
    return {Rule::reads_flags ? piece_.flags + block.first : nullptr, tiles_ * tile, stride};
  }

  // A block's first item waits for the link, where the item before it is safe to read.
  void classify_in_block(Range block, std::int64_t first, std::int64_t count,
                         std::uint8_t* groups) const {
    const std::int64_t skipped = Rule::reads_previous && first == block.first ? 1 : 0;
    groups[0] = most_groups;
    classify(rule_, first + skipped, count - skipped, groups + skipped);
  }

  [[nodiscard]] Range range_of(std::int64_t block) const {
    return overlap({block * tiles_ * tile, (block + 1) * tiles_ * tile}, {0, piece_.count});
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
    if (piece_.outputs[0] == nullptr) return workers_.moves().count_members(groups, count, group);
    if constexpr (is_word) {
      const auto compress = workers_.moves().compress[std::countr_zero(sizeof(Item))];
      if (compress != nullptr) return compress(items_ + first, groups, count, group, to);
    }
    std::int64_t packed = 0;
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
  std::int64_t tiles_;  // in a block
  MoveKernels::Split split_ = nullptr;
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
    workers_.run(pass, pass.blocks(), piece.scratch, own_bytes);
  }

 private:
  using Pass = PartitionPass<Item, Rule>;
  static constexpr std::int64_t own_bytes = sizeof(typename Pass::Scratch);

  const Workers& workers_;
  Rule rule_;
};

}  // namespace foxgrid::detail::cpu
