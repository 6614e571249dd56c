// The scan on the CPU. A block is a whole subtree that fits the second-level cache. Reading it
// gives the totals of its eights, which are swept up to the block's total. The carry joins the
// blocks. Then the eights are swept down, and strips of them are expanded and written.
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
  static constexpr int strip_width = std::bit_floor(std::max<std::size_t>(32 / sizeof(Value), 1));
  static constexpr std::int64_t strip = std::int64_t{8} * strip_width;
  static constexpr std::int64_t block_length = 256 * strip;

  struct alignas(64) Scratch {
    alignas(64) Value eights[std::max(block_length / 8, strip)];
    alignas(64) Value nodes[std::max(block_length / 8, strip)];
    alignas(64) Value levels[std::max(block_length / 8, strip)];
    alignas(64) Value before_eights[block_length / 8];
    alignas(64) Value prefixes[block_length + 1];
    Value total;
    Value ends[2];  // the prefixes before and after the block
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
        work_(work) {}

  void read(std::int64_t block, std::byte* own) override { step(-1, block, own); }

  void link(std::int64_t block, std::byte* own) override {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    if (!work_.links) {
      std::copy_n(work_.block_prefixes + block, 2, s.ends);
      return;
    }
    s.ends[0] = carry_.prefix;
    carry_.push(s.total, std::countr_zero(static_cast<std::uint64_t>(length_)), op_);
    s.ends[1] = carry_.prefix;
    if (work_.block_prefixes != nullptr) std::copy_n(s.ends, 2, work_.block_prefixes + block);
  }

  void write(std::int64_t block, std::byte* own) override { write_and_read(block, -1, own); }

  void write_and_read(std::int64_t block, std::int64_t next, std::byte* own) override {
    step(work_.writes ? block : -1, next, own);
  }

 private:
  // Any association will do for integers, and from four bytes on plain loops beat the shuffles.
  static constexpr bool in_order = std::is_integral_v<Value> && sizeof(Value) >= 4;

  Value fold_strip(const Item* in, bool is_first, Value total) const {
    if (is_first) {
      total = static_cast<Value>(in[0]);  // NOLINT(bugprone-signed-char-misuse): a number
      for (std::int64_t i = 1; i < strip; ++i) total = op_(total, static_cast<Value>(in[i]));
    } else {
#ifndef __CUDACC__
#pragma GCC unroll 1
#endif
      for (std::int64_t i = 0; i < strip; ++i) total = op_(total, static_cast<Value>(in[i]));
    }
    return total;
  }

  Value scan_strip(const Item* __restrict in, Value running, Value* __restrict prefixes) const {
    for (std::int64_t i = 0; i < strip; i += 8) {
      for (std::int64_t j = i; j < i + 8; ++j) {
        prefixes[j] = running;
        running = op_(running, static_cast<Value>(in[j]));
      }
    }
    return running;
  }

  // Writes one block and reads another, strip by strip. Either may be -1.
  void step(std::int64_t block, std::int64_t next, std::byte* own) {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    std::int64_t flushed = 0;
    if (length_ < strip) {
      if (block >= 0) expand_short(block, s);
      if (next >= 0) s.total = sweep_up(items(next), length_, s.nodes, op_);
    } else if constexpr (in_order) {
      workers_.vectorized([&] {
        Value running = s.ends[0];
        Value total{};
        for (std::int64_t i = 0; i < length_; i += strip) {
          if (next >= 0) total = fold_strip(items(next) + i, i == 0, total);
          if (block < 0) continue;
          running = scan_strip(items(block) + i, running, s.prefixes + i);
          check_overflow(block, {i, i + strip}, s.prefixes);
          if (i % (2 * strip) == 0 && i > 0) flush(block, s, flushed, i - 1, false);
        }
        s.total = total;
      });
    } else {
      workers_.vectorized_narrowly([&] {
        const std::int64_t eights = length_ / 8;
        if (block >= 0)
          sweep_down(s.eights, eights, s.nodes, s.ends[0], s.levels, s.before_eights, op_);
        for (std::int64_t i = 0; i < length_; i += strip) {
          if (next >= 0) sweep_strip_up<strip_width>(items(next) + i, s.eights + i / 8, op_);
          if (block < 0) continue;
          sweep_strip_down<strip_width>(items(block) + i, s.before_eights + i / 8, s.prefixes + i,
                                        op_);
          check_overflow(block, {i, i + strip}, s.prefixes);
          if (i % (2 * strip) == 0 && i > 0) flush(block, s, flushed, i - 1, false);
        }
        if (next >= 0) s.total = sweep_up(s.eights, eights, s.nodes, op_);
      });
    }
    if (block < 0) return;
    s.prefixes[length_] = s.ends[1];
    flush(block, s, flushed, length_, true);
  }

  void expand_short(std::int64_t block, Scratch& s) {
    sweep_down(items(block), length_, s.nodes, s.ends[0], s.levels, s.prefixes, op_);
    check_overflow(block, {0, length_}, s.prefixes);
  }

  // Copies out the first `count` values, but for the bytes that have been, and unless it is the
  // block's end only up to a cache line's border.
  void flush(std::int64_t block, const Scratch& s, std::int64_t& flushed, std::int64_t count,
             bool is_end) const {
    constexpr std::int64_t value_bytes = sizeof(Value);
    auto* to =
        reinterpret_cast<std::byte*>(static_cast<Value*>(piece_.output) + first_ + block * length_);
    const auto* from = reinterpret_cast<const std::byte*>(s.prefixes + (piece_.exclusive ? 0 : 1));
    std::int64_t end = count * value_bytes;
    if (!is_end) end -= static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to + end) % 64);
    // In place the target has just been read, so there is nothing to gain by streaming.
    const std::int64_t whole_bytes = piece_.output == piece_.input ? 0 : piece_.count * value_bytes;
    workers_.copy_out(to + flushed, from + flushed, end - flushed, whole_bytes);
    flushed = end;
  }

  [[nodiscard]] const Item* items(std::int64_t block) const {
    return static_cast<const Item*>(piece_.input) + first_ + block * length_;
  }

  void check_overflow(std::int64_t block, Range range, const Value* prefixes) {
    if constexpr (Checked<Op, Value>) {
      const Item* in = items(block);
      const auto overflows = [&](std::int64_t i) {
        return op_.overflows(prefixes[i], static_cast<Value>(in[i]));
      };
      std::uint64_t any = 0;
      for (std::int64_t i = range.first; i < range.last; ++i) any |= overflows(i) ? 1U : 0U;
      if (any == 0) return;
      while (!overflows(range.first)) ++range.first;
      const std::int64_t position = position_ + block * length_ + range.first;
      const std::atomic_ref first(carry_.first_overflow);
      std::int64_t seen = first.load();
      while (position < seen && !first.compare_exchange_weak(seen, position)) {
      }
    }
  }

  const Workers& workers_;
  const Op& op_;
  const ScanPiece& piece_;
  ScanCarry<Value>& carry_;
  std::int64_t first_;
  std::int64_t position_;  // of item `first_` in the stream
  std::int64_t length_;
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
  static constexpr std::int64_t block = Pass::block_length;
  static constexpr std::int64_t own_bytes = sizeof(typename Pass::Scratch);

  const Workers& workers_;
};

}  // namespace foxgrid::detail::cpu
