// The scan on the CPU. A block is a whole subtree that fits the second-level cache. Reading it,
// strip by strip, sweeps it up to its total. The carry joins the blocks. Then it is swept down, and
// the strips are written.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <type_traits>

#include "kernels/base/integers.hpp"
#include "kernels/cpu/paced_traffic.hpp"
#include "kernels/cpu/sweeps.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/primitives/scan_kernel.hpp"

#if defined(__CUDACC__) || defined(__clang__)
#define FOXGRID_UNROLL
#else
#define FOXGRID_UNROLL _Pragma("GCC unroll 8")
#endif

namespace foxgrid::detail::cpu {

template <class Item, class Value, class Op>
class ScanPass final : public BlockPass {
 public:
  static constexpr std::int64_t item_bytes = sizeof(Item);
  static constexpr std::int64_t value_bytes = sizeof(Value);
  static constexpr std::int64_t widest = std::max(item_bytes, value_bytes);
  static constexpr std::int64_t strip = std::bit_floor(std::max<std::size_t>(2048 / widest, 16));
  static constexpr std::int64_t strips = Workers::most_block_bytes / 2048;
  static constexpr std::int64_t block_length = strips * strip;  // at most
  static constexpr std::int64_t tops = strip / 16;              // a strip's subtrees of 16 items

  struct alignas(64) Scratch {
    Fours<Item, Value, strip / 4> items[strips];
    Fours<Value, Value, tops> fours[strips];
    alignas(64) Value totals[strips * tops];
    alignas(64) Value befores[strips * tops + 1];
    // The rest of the tree, or all of a block that is shorter than a strip.
    alignas(64) Value nodes[strips * tops];
    alignas(64) Value levels[strips * tops];
    alignas(64) std::byte room_for_a_line[64];
    alignas(64) Value prefixes[strip + 1];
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
  // Writes one block and reads another. Either may be -1.
  void step(std::int64_t block, std::int64_t next, std::byte* own) {
    Scratch& s = *reinterpret_cast<Scratch*>(own);
    if (block < 0 && next < 0) return;
    if (length_ >= strip) {
      return workers_.vectorized([&] {
        if constexpr (std::is_integral_v<Value> && value_bytes == 8) {
          step_in_order(block, next, s);
        } else {
          step_by_strips(block, next, s);
        }
      });
    }
    if (block >= 0) {
      sweep_down(items(block), length_, s.nodes, s.ends[0], s.levels, s.prefixes, op_);
      s.prefixes[length_] = s.ends[1];
      check_overflow(block, {0, length_}, s.prefixes);
      output_of(block, s).write_all(results(s) + length_ * value_bytes);
    }
    if (next >= 0) s.total = sweep_up(items(next), length_, s.nodes, op_);
  }

  // Integers need no tree, and the widest have too few lanes to pay for one. A block is folded as
  // it is read, and is read again from the cache as it is written.
  void step_in_order(std::int64_t block, std::int64_t next, Scratch& s) {
    constexpr std::int64_t part = strip / 2;
    const bool writes = block >= 0;
    const bool reads = next >= 0;
    const Op op = op_;  // a copy, so that the compiler knows that no store changes it
    ReadAhead input(items(reads ? next : block), length_ * item_bytes,
                    writes ? next - block : workers_.threads());
    WriteBehind output = writes ? output_of(block, s) : WriteBehind();
    std::byte* const start = results(s);
    const std::byte* const end = start + part * value_bytes;
    // NOLINTBEGIN(bugprone-signed-char-misuse): numbers
    Value prefix = writes ? s.ends[0] : Value{};
    Value total = reads ? static_cast<Value>(*items(next)) : Value{};
    for (std::int64_t first = 0; first < length_; first += part) {
      if (reads) input.keep_ahead_of((first + part) * item_bytes);
      if (writes) {
        if (first > 0) output.wrap_around(end, start);
        const Item* from = items(block) + first;
        s.prefixes[0] = prefix;
        FOXGRID_UNROLL
        for (std::int64_t i = 0; i < part; ++i)
          s.prefixes[i + 1] = prefix = op(prefix, static_cast<Value>(from[i]));
        check_overflow(block, {first, first + part}, s.prefixes);
      }
      if (reads) {
        const Item* from = items(next) + first;
        for (std::int64_t i = first == 0 ? 1 : 0; i < part; ++i)
          total = op(total, static_cast<Value>(from[i]));
      }
      if (writes) output.write_lines(end);
    }
    // NOLINTEND(bugprone-signed-char-misuse)
    if (writes) output.write_all(end);
    if (reads) s.total = total;
  }

  // A strip's work has four parts, and a quarter of its traffic follows each.
  void step_by_strips(std::int64_t block, std::int64_t next, Scratch& s) {
    const MoveKernels& moves = workers_.moves();
    const bool writes = block >= 0;
    const bool reads = next >= 0;
    ReadAhead input(items(reads ? next : block), length_ * item_bytes,
                    writes ? next - block : workers_.threads());
    WriteBehind output = writes ? output_of(block, s) : WriteBehind();
    std::byte* const start = results(s);
    const std::byte* const end = start + strip * value_bytes;
    const auto keep_pace = [&](std::int64_t k, std::int64_t quarters) {
      prefetch_quarter(s.items + k + 1, quarters - 1);
      prefetch_quarter(s.fours + k + 2, quarters - 1);
      if (reads) input.keep_ahead_of((4 * k + quarters) * (strip / 4 * item_bytes));
      if (writes) output.write_lines(start + quarters * (strip / 4 * value_bytes));
    };
    alignas(64) Value fours[strip / 4];
    if (writes) {
      sweep_down(s.totals, length_ / 16, s.nodes, s.ends[0], s.levels, s.befores, op_);
      s.befores[length_ / 16] = s.ends[1];
    }
    for (std::int64_t k = 0; k < length_ / strip; ++k) {
      if (writes) s.fours[k].down(moves, s.befores + k * tops, fours, op_);
      if (k > 0) keep_pace(k - 1, 4);
      if (writes) {
        if (k > 0) output.wrap_around(end, start);
        s.items[k].down(moves, fours, s.prefixes, op_);
        s.prefixes[strip] = s.befores[(k + 1) * tops];
        check_overflow(block, {k * strip, (k + 1) * strip}, s.prefixes);
      }
      keep_pace(k, 1);
      if (reads) s.items[k].deal(moves, items(next) + k * strip);
      keep_pace(k, 2);
      if (reads) s.items[k].up(fours, op_);
      keep_pace(k, 3);
      if (reads) {
        s.fours[k].deal(moves, fours);
        s.fours[k].up(s.totals + k * tops, op_);
      }
    }
    if (writes) output.write_all(end);
    if (reads) s.total = sweep_up(s.totals, length_ / 16, s.nodes, op_);
  }

  template <class Planes>
  [[gnu::always_inline]] static void prefetch_quarter(const Planes* planes, std::int64_t quarter) {
    constexpr std::int64_t bytes = sizeof(Planes) / 4;
    prefetch_nearest(reinterpret_cast<const std::byte*>(planes) + quarter * bytes, bytes);
  }

  // Where a strip's output starts among its prefixes.
  [[nodiscard]] std::byte* results(Scratch& s) const {
    return reinterpret_cast<std::byte*>(s.prefixes) + (piece_.exclusive ? 0 : value_bytes);
  }

  [[nodiscard]] WriteBehind output_of(std::int64_t block, Scratch& s) const {
    // In place the target has just been read, so there is nothing to gain by streaming.
    return {workers_.copy_for(piece_.output == piece_.input ? 0 : piece_.count * value_bytes),
            static_cast<Value*>(piece_.output) + first_ + block * length_, results(s)};
  }

  [[nodiscard]] const Item* items(std::int64_t block) const {
    return static_cast<const Item*>(piece_.input) + first_ + block * length_;
  }

  void check_overflow(std::int64_t block, Range range, const Value* prefixes) {
    if constexpr (Checked<Op, Value>) {
      if constexpr (requires { op_.template may_overflow<Item>(prefixes, 1); }) {
        if (!op_.template may_overflow<Item>(prefixes, range.size())) return;
      }
      const Item* in = items(block);
      const std::int64_t first_item = range.first;
      const auto overflows = [&](std::int64_t i) {
        return op_.overflows(prefixes[i - first_item], static_cast<Value>(in[i]));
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
      : TypedScanKernel<Item, Value, Op>(initial, op),
        workers_(workers_of(device)),
        block_(Pass::block_length / (Workers::most_block_bytes / workers_.block_bytes())) {}

  [[nodiscard]] std::int64_t scratch_bytes(std::int32_t count) const override {
    return workers_.threads() * own_bytes + (count / block_ + 2) * std::int64_t{sizeof(Value)};
  }

  void reduce(const ScanPiece& piece, Stream& on) override {
    on.synchronize();
    const std::int64_t length = std::min<std::int64_t>(piece.count, block_);
    Pass pass(workers_, this->op(), piece, 0, 0, length, {.writes = false});
    workers_.run(pass, piece.count / length, piece.scratch, own_bytes);
  }

  // Whole blocks, and then ever smaller subtrees.
  void scan(const ScanPiece& piece, Stream& on) override {
    on.synchronize();
    const std::int64_t start = static_cast<const ScanPlace*>(piece.carry)->position;
    auto* saved = reinterpret_cast<Value*>(static_cast<std::byte*>(piece.scratch) +
                                           workers_.threads() * own_bytes);
    for (std::int64_t first = 0, length = block_; length > 0; length /= 2) {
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
  static constexpr std::int64_t own_bytes = sizeof(typename Pass::Scratch);

  const Workers& workers_;
  std::int64_t block_;  // items
};

}  // namespace foxgrid::detail::cpu

#undef FOXGRID_UNROLL
