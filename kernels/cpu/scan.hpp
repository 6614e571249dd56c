// The scan on the CPU. A block is a whole subtree that fits the second-level cache, and is made
// of tiles that fit the first. The same two sweeps serve the items of a tile and the tiles of a
// block, and the carry joins the blocks.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>

#include "kernels/cpu/sweeps.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/integers.hpp"
#include "kernels/scan_kernel.hpp"

namespace foxgrid::detail::cpu {

template <class Item, class Value, class Op>
class ScanPass final : public BlockPass {
 public:
  static constexpr std::int64_t tile =
      std::bit_floor(std::max<std::size_t>(8192 / sizeof(Value), 1));
  static constexpr std::int64_t tiles = 8;

  struct alignas(64) Scratch {
    alignas(64) Value nodes[tiles * tile];
    alignas(64) Value levels[std::max(tile, tiles)];
    alignas(64) Value prefixes[tile + 1];
    Value totals[tiles];
    Value total_nodes[tiles];
    Value tile_prefixes[tiles + 1];
    Value total;  // of the block; after the link, the prefix before it
  };

  // What a pass does beyond reading its blocks.
  struct Work {
    bool links = true;
    bool writes = true;
    Value* block_prefixes = nullptr;  // saved by a pass that links, or else used in its place
  };

  // Blocks of `length` items, from item `first` on, of a piece that starts at position `start`.
  ScanPass(const Workers& workers, const Op& op, const ScanPiece& piece, std::int64_t start,
           std::int64_t first, std::int64_t length, Work work)
      : workers_(workers),
        op_(op),
        piece_(piece),
        carry_(*static_cast<ScanCarry<Value>*>(piece.carry)),
        first_(first),
        position_(start + first),
        length_(length),
        tile_length_(std::min(length, tile)),
        work_(work) {}

  void read(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    const std::int64_t count = length_ / tile_length_;
    for (std::int64_t t = 0; t < count; ++t) {
      workers_.vectorized([&] {
        s.totals[t] =
            sweep_up(items(block, t), tile_length_, &s.nodes[work_.writes ? t * tile : 0], op_);
      });
    }
    s.total = sweep_up(s.totals, count, s.total_nodes, op_);
  }

  void link(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    Value* ends = work_.block_prefixes != nullptr ? work_.block_prefixes + block : s.prefixes;
    if (work_.links) {
      ends[0] = carry_.prefix;
      carry_.push(s.total, std::countr_zero(static_cast<std::uint64_t>(length_)), op_);
      ends[1] = carry_.prefix;
    }
    s.total = ends[0];
    s.tile_prefixes[length_ / tile_length_] = ends[1];
  }

  void write(std::int64_t block, std::byte* own) override {
    if (!work_.writes) return;
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    const std::int64_t count = length_ / tile_length_;
    sweep_down(s.totals, count, s.total_nodes, s.total, s.levels, s.tile_prefixes, op_);
    // In place the target has just been read, so there is nothing to gain by streaming.
    const std::int64_t whole_bytes =
        piece_.output == piece_.input ? 0 : piece_.count * std::int64_t{sizeof(Value)};
    for (std::int64_t t = 0; t < count; ++t) {
      workers_.vectorized([&] {
        sweep_down(items(block, t), tile_length_, &s.nodes[t * tile], s.tile_prefixes[t], s.levels,
                   s.prefixes, op_);
        if constexpr (Checked<Op, Value>) note_overflow(block, t, s.prefixes);
      });
      s.prefixes[tile_length_] = s.tile_prefixes[t + 1];
      workers_.copy_out(static_cast<Value*>(piece_.output) + first_ + offset(block, t),
                        s.prefixes + (piece_.exclusive ? 0 : 1),
                        tile_length_ * std::int64_t{sizeof(Value)}, whole_bytes);
    }
  }

 private:
  [[nodiscard]] std::int64_t offset(std::int64_t block, std::int64_t t) const {
    return block * length_ + t * tile_length_;
  }
  [[nodiscard]] const Item* items(std::int64_t block, std::int64_t t) const {
    return static_cast<const Item*>(piece_.input) + first_ + offset(block, t);
  }

  void note_overflow(std::int64_t block, std::int64_t t, const Value* prefixes) {
    const Item* in = items(block, t);
    const auto overflows = [&](std::int64_t i) {
      return op_.overflows(prefixes[i], static_cast<Value>(in[i]));
    };
    std::uint64_t any = 0;
    for (std::int64_t i = 0; i < tile_length_; ++i) any |= overflows(i) ? 1U : 0U;
    if (any == 0) return;
    std::int64_t i = 0;
    while (!overflows(i)) ++i;
    const std::int64_t position = position_ + offset(block, t) + i;
    const std::atomic_ref first(carry_.first_overflow);
    std::int64_t seen = first.load();
    while (position < seen && !first.compare_exchange_weak(seen, position)) {
    }
  }

  const Workers& workers_;
  const Op& op_;
  const ScanPiece& piece_;
  ScanCarry<Value>& carry_;
  std::int64_t first_;
  std::int64_t position_;  // of item `first_` in the stream
  std::int64_t length_;
  std::int64_t tile_length_;
  Work work_;
};

template <class Item, class Value, class Op>
class Scan final : public TypedScanKernel<Item, Value, Op> {
 public:
  Scan(Device& device, const Value& initial, const Op& op)
      : TypedScanKernel<Item, Value, Op>(initial, op), workers_(workers_of(device)) {}

  [[nodiscard]] std::int64_t scratch_bytes(std::int32_t count) const override {
    return workers_.threads() * own_bytes + (count / block + 2) * std::int64_t{sizeof(Value)};
  }

  void reduce(const ScanPiece& piece, Stream& on) override {
    on.synchronize();
    const std::int64_t length = std::min<std::int64_t>(piece.count, block);
    Pass pass(workers_, this->op(), piece, 0, 0, length, {.writes = false});
    workers_.run(pass, piece.count / length, piece.scratch, own_bytes);
  }

  // Whole blocks, and then ever smaller subtrees.
  void scan(const ScanPiece& piece, Stream& on) override {
    on.synchronize();
    const std::int64_t start = static_cast<const ScanPlace*>(piece.carry)->position;
    auto* saved = reinterpret_cast<Value*>(static_cast<std::byte*>(piece.scratch) +
                                           workers_.threads() * own_bytes);
    for (std::int64_t first = 0, length = block; length > 0; length /= 2) {
      const std::int64_t blocks = (piece.count - first) / length;
      if (blocks == 0) continue;
      const auto run = [&](typename Pass::Work work) {
        Pass pass(workers_, this->op(), piece, start, first, length, work);
        workers_.run(pass, blocks, piece.scratch, own_bytes);
      };
      if (piece.two_sweeps) {
        run({.writes = false, .block_prefixes = saved});
        run({.links = false, .block_prefixes = saved});
      } else {
        run({});
      }
      first += blocks * length;
    }
  }

 private:
  using Pass = ScanPass<Item, Value, Op>;
  static constexpr std::int64_t block = Pass::tiles * Pass::tile;
  static constexpr std::int64_t own_bytes = sizeof(typename Pass::Scratch);

  const Workers& workers_;
};

}  // namespace foxgrid::detail::cpu
