// How a tile learns what came before it, from the slots of earlier tiles. A block's first warp
// calls these, with the same arguments in all lanes, and all lanes get the result.
#pragma once

#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp_scan.cuh"

namespace foxgrid::detail::cuda {

enum class SlotState : unsigned { empty, total, prefix };

// What a tile tells later ones. It starts as zeros. Each 32 bits of the value share an atomic
// word with the state, so a value of any size is whole when its words agree, with no fence.
template <class Value>
class Slot {
 public:
  // At most once for each state.
  __device__ __forceinline__ void publish(SlotState state, const Value& value) {
    const auto bits = bits_as<Bits<Value>>(value);
    FOXGRID_UNROLL
    for (int i = 0; i < size; ++i) {
      store_relaxed(&words_[i], static_cast<unsigned long long>(state) << 32U | bits.parts[i]);
    }
  }

  __device__ __forceinline__ SlotState await(Value& value) const {
    while (true) {
      unsigned long long words[size];
      FOXGRID_UNROLL
      for (int i = 0; i < size; ++i) words[i] = load_relaxed(&words_[i]);
      const auto state = static_cast<SlotState>(words[0] >> 32U);
      bool is_whole = state != SlotState::empty;
      Bits<Value> bits;
      FOXGRID_UNROLL
      for (int i = 0; i < size; ++i) {
        is_whole &= static_cast<SlotState>(words[i] >> 32U) == state;
        bits.parts[i] = static_cast<unsigned>(words[i]);
      }
      if (is_whole) {
        value = bits.get();
        return state;
      }
      spin_pause();
    }
  }

 private:
  static constexpr int size = Bits<Value>::size;
  unsigned long long words_[size];
};

// For exact operators, whose association may depend on timing. Returns the total of all earlier
// tiles, which means nothing for tile 0. If `orders_memory`, whatever those tiles' blocks did
// before their last barrier happens before what this block does after its next.
template <class Value, class Op>
__device__ __forceinline__ Value look_back(Slot<Value>* slots, int tile, const Value& total,
                                           const Op& op, bool orders_memory = false) {
  if (lane() == 0) {
    if (orders_memory) __threadfence();
    slots[tile].publish(tile == 0 ? SlotState::prefix : SlotState::total, total);
  }
  if (tile == 0) return total;
  Value before = total;
  unsigned prefixes = 0;
  // Lane l reads the tile l before `nearest`. The window moves back until it holds a prefix.
  FOXGRID_NO_UNROLL
  for (int nearest = tile - 1; prefixes == 0; nearest -= warp_lanes) {
    Value value = total;
    const bool is_prefix =
        lane() <= nearest && slots[nearest - lane()].await(value) == SlotState::prefix;
    prefixes = __ballot_sync(all_lanes, is_prefix);
    const int lanes = prefixes == 0 ? warp_lanes : __ffs(static_cast<int>(prefixes));
    FOXGRID_NO_UNROLL
    for (int stride = 1; stride < lanes; stride *= 2) {
      const Value earlier = from_lane(value, lane() + stride);
      if (lane() + stride < lanes) value = op(earlier, value);
    }
    value = from_lane(value, 0);
    before = nearest == tile - 1 ? value : op(value, before);
  }
  if (orders_memory) {
    __threadfence();  // acquires for each lane that read a slot
    __syncwarp();
    __threadfence();  // releases all of that for lane 0
  }
  if (lane() == 0) slots[tile].publish(SlotState::prefix, op(before, total));
  return before;
}

// The two sweeps over tiles, in the association of scan_carry.hpp. A slot holds its tile's node.
// Each set bit l of a tile's number names a subtree of 2^l tiles before it, which lane l reads.
// A node waits only for its children, so no chain of waits is longer than the tree is high.
template <class Value>
class TileTree {
 public:
  __device__ __forceinline__ TileTree(Slot<Value>* slots, int tile)
      : slots_(slots), tile_(tile), height_(trailing_ones(tile)) {}

  // Returns the tile's node.
  template <class Op>
  __device__ __forceinline__ Value sweep_up(const Value& total, const Op& op, bool publishes) {
    node_ = subtree_ = total;
    if (lane() < height_) await_subtree();
    FOXGRID_NO_UNROLL
    for (int level = 0; level < height_; ++level) node_ = op(from_lane(subtree_, level), node_);
    if (publishes && lane() == 0) slots_[tile_].publish(SlotState::total, node_);
    return node_;
  }

  // From the prefix before tile 0, to this tile's ends.
  template <class Op>
  __device__ __forceinline__ Ends<Value> sweep_down(const Value& start, const Op& op) {
    if (lane() > height_ && (tile_ >> lane() & 1) != 0) await_subtree();
    Ends<Value> ends{start, start};
    FOXGRID_NO_UNROLL
    for (int level = 31 - __clz(tile_ + 1); level >= 0; --level) {
      if (level == height_) ends.after = op(ends.before, node_);
      if ((tile_ >> level & 1) != 0) ends.before = op(ends.before, from_lane(subtree_, level));
    }
    return ends;
  }

 private:
  __device__ __forceinline__ static int trailing_ones(int bits) { return __ffs(~bits) - 1; }

  __device__ __forceinline__ void await_subtree() {
    slots_[(tile_ >> lane() << lane()) - 1].await(subtree_);
  }

  Slot<Value>* slots_;
  int tile_;
  int height_;  // of the tile's node
  Value node_{};
  Value subtree_{};
};

}  // namespace foxgrid::detail::cuda
