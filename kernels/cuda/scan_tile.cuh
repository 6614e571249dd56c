// One block's part in a scan or a reduction: load a tile, sweep up, join the other tiles, sweep
// down, and store.
#pragma once

#include <cstdint>

#include "kernels/cuda/block_scan.cuh"
#include "kernels/cuda/tiles.cuh"
#include "kernels/primitives/scan_carry.hpp"

namespace foxgrid::detail::cuda {

// One kernel runs them all, since they differ only in what the first warp does, and in where
// they stop.
enum class ScanPass {
  single,  // with look-back
  reduce,  // builds the tree of tiles, and pushes its root
  up,      // builds the tree of tiles
  down,    // scans from the tree that `up` left
};

template <class Value>
struct ScanStart {
  Value prefix;
  std::int64_t position;

  __device__ static ScanStart of(const ScanCarry<Value>& carry) {
    return {carry.prefix, carry.position};
  }
};

template <class Item, class Value, class Op>
struct ScanJob {
  static constexpr int widest = sizeof(Item) > sizeof(Value) ? sizeof(Item) : sizeof(Value);
  using Shape = TileShape<widest>;
  using Block = BlockScan<Value, Shape::threads>;
  using Scratch = Board<ScanStart<Value>, Value>;
  using In = Loader<Item, Shape::threads, Shape::per_thread>;
  using Out = Loader<Value, Shape::threads, Shape::per_thread>;
  static constexpr int n = Shape::per_thread;
  // Allows small values 64 or 80 registers a thread. Left to itself, ptxas spills to use fewer.
  static constexpr int resident_blocks = widest == 1 ? 2 : widest <= 8 ? 3 : 1;

  struct Shared {
    Stage<Shape::threads, Shape::items * widest> stage;
    typename Block::Shared block;
    int tile;
  };

  const Item* input;
  Value* output;
  ScanCarry<Value>* carry;
  Scratch* board;
  int count;
  ScanPass pass;
  bool exclusive;
  Op op;

  __device__ __forceinline__ void run(Shared& shared) const {
    const int tile =
        pass == ScanPass::down ? static_cast<int>(blockIdx.x) : board->take_tile(shared.tile);
    const int first = tile * Shape::items;
    const bool is_last = count - first <= Shape::items;
    const int valid = is_last ? count - first : Shape::items;
    const bool pushes = is_last && (count & (count - 1)) == 0 && pass != ScanPass::up;

    const Items<Item, n> items = In::template load<Arrangement::blocked, CacheHint::streaming>(
        shared.stage, input + first, valid);
    Items<Value, n> nodes;
    FOXGRID_UNROLL
    for (int i = 0; i < n; ++i) {
      nodes.at[i] = static_cast<Value>(items.at[i]);  // NOLINT(bugprone-signed-char-misuse)
    }
    thread_sweep_up(nodes, op);
    Block block(shared.block);
    block.sweep_up(thread_total(nodes), op);

    Ends<Value> ends{};
    if (Block::in_first_warp()) {
      // A short tile's total matters only if it is a whole piece, and so a whole subtree.
      ends = join_tiles(tile, block.total((valid + n - 1) / n), pushes);
    }
    if (!writes()) return;

    const Items<Value, n + 1> prefixes = thread_sweep_down(nodes, block.sweep_down(ends, op), op);
    if constexpr (Checked<Op, Value>) report_overflow(items, prefixes, first);
    Items<Value, n> results;
    FOXGRID_UNROLL
    for (int i = 0; i < n; ++i) {
      Value after = prefixes.at[i + 1];
      // A piece that ends inside the tile may complete a subtree that began before it.
      if (!is_exact<Value, Op> && (i & (i + 1)) == 0 && pushes && own_first() + i + 1 == valid) {
        after = block.ends().after;
      }
      results.at[i] = exclusive ? prefixes.at[i] : after;
    }
    Out::template store<Arrangement::blocked>(shared.stage, output + first, valid, results);

    if (is_last && !pushes && threadIdx.x == 0) {
      carry->position += count;
      carry->prefix = valid == Shape::items
                          ? ends.after
                          : Out::peek(shared.stage, output + first, exclusive ? valid : valid - 1);
    }
  }

 private:
  __device__ __forceinline__ static int own_first() { return static_cast<int>(threadIdx.x) * n; }

  __device__ __forceinline__ bool writes() const {
    return pass == ScanPass::single || pass == ScanPass::down;
  }

  // Of the thread's items, or of the piece's if they are a subtree within the first thread.
  __device__ __forceinline__ Value thread_total(const Items<Value, n>& nodes) const {
    Value total = nodes.at[n - 1];
    FOXGRID_UNROLL
    for (int i = 1; i < n; ++i) {
      if ((i & (i - 1)) == 0 && count == i) total = nodes.at[i - 1];
    }
    return total;
  }

  // The first warp calls this. Returns the tile's ends, if the pass writes.
  __device__ __forceinline__ Ends<Value> join_tiles(int tile, const Value& total,
                                                    bool pushes) const {
    const Value start = board->start.prefix;
    Ends<Value> ends{start, start};
    Value root = total;  // of the piece, if this tile pushes it
    if (is_exact<Value, Op> && pass == ScanPass::single) {
      const Value before = look_back(board->slots(), tile, total, op);
      if (tile > 0) {
        ends.before = op(start, before);
        root = op(before, total);
      }
      ends.after = op(start, root);
    } else {
      TileTree<Value> tree(board->slots(), tile);
      root = tree.sweep_up(total, op, pass != ScanPass::down);
      if (writes()) ends = tree.sweep_down(start, op);
    }
    if (pushes) {
      if (lane() == 0) {
        carry->push(root, 31 - __clz(count), op);
        ends.after = carry->prefix;
      }
      ends.after = from_lane(ends.after, 0);
    }
    return ends;
  }

  __device__ __forceinline__ void report_overflow(const Items<Item, n>& items,
                                                  const Items<Value, n + 1>& prefixes,
                                                  int first) const {
    int lowest = n;
    FOXGRID_UNROLL
    for (int i = n - 1; i >= 0; --i) {
      if (op.overflows(prefixes.at[i], static_cast<Value>(items.at[i]))) lowest = i;
    }
    const int at = first + own_first() + lowest;
    if (lowest < n && at < count) {
      atomicMin(reinterpret_cast<long long*>(&carry->first_overflow),
                static_cast<long long>(board->start.position) + at);
    }
  }
};

}  // namespace foxgrid::detail::cuda
