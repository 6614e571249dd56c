// One block's part in a select or a partition: load a tile, judge its items, count the groups
// before each thread, pack each group in the stage, and store it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/block_scan.cuh"
#include "kernels/cuda/tiles.cuh"
#include "kernels/primitives/partition_kernel.hpp"

namespace foxgrid::detail::cuda {

// Previous is the item's type, or void if the rule does not read it.
template <class Previous>
struct PartitionStart {
  static constexpr bool keeps_item = !std::is_void_v<Previous>;
  using Item = std::conditional_t<keeps_item, Previous, char>;

  std::int64_t counts[most_groups];
  bool has_previous;
  Item previous;

  __device__ static PartitionStart of(const PartitionCarry& carry) {
    PartitionStart start{
        {carry.counts[0], carry.counts[1], carry.counts[2]}, carry.has_previous, {}};
    if (keeps_item && carry.has_previous) {
      start.previous = *reinterpret_cast<const Item*>(&carry + 1);
    }
    return start;
  }
};

struct AddCounts {
  template <class Counts>
  __device__ __forceinline__ Counts operator()(Counts a, Counts b) const {
    return a + b;
  }
};

template <class Item, class Rule>
struct PartitionJob {
  using Shape = TileShape<sizeof(Item)>;
  // Group 0's count, and in the upper half group 1's. The other items are group 2's.
  using Counts = std::conditional_t<Rule::kept == 1, unsigned, unsigned long long>;
  using Start = PartitionStart<std::conditional_t<Rule::reads_previous, Item, void>>;
  using Scratch = Board<Start, Counts>;
  using Block = BlockScan<Counts, Shape::threads>;
  using In = Loader<Item, Shape::threads, Shape::per_thread>;
  using Flags = Loader<std::uint8_t, Shape::threads, Shape::per_thread>;
  static constexpr int n = Shape::per_thread;
  // Allows small items 64 registers a thread. Left to itself, ptxas spills to get down to 40.
  static constexpr int resident_blocks = sizeof(Item) <= 8 ? 1024 / Shape::threads : 1;

  struct Shared {
    // Each group starts at its own output's phase, in a word of its own.
    Stage<Shape::threads, In::tile_bytes + Rule::kept * 2 * word_bytes> stage;
    Stage<Shape::threads, Rule::reads_flags ? Flags::tile_bytes : 0> flags;
    typename Block::Shared block;
    int tile;
  };

  const Item* input;
  const std::uint8_t* flags;
  Item* outputs[most_groups];
  PartitionCarry* carry;
  Scratch* board;
  int count;
  Rule rule;

  __device__ __forceinline__ void run(Shared& shared) const {
    const int tile = board->take_tile(shared.tile);
    const int first = tile * Shape::items;
    const bool is_last = count - first <= Shape::items;
    const int valid = is_last ? count - first : Shape::items;

    const Items<Item, n> items = In::template load<Arrangement::blocked, CacheHint::streaming>(
        shared.stage, input + first, valid);
    const Members members = judge(shared, items, first, valid);
    if (Rule::reads_previous && is_last && threadIdx.x == 0) {
      *reinterpret_cast<Item*>(carry + 1) = In::peek(shared.stage, input + first, valid - 1);
      carry->has_previous = true;
    }

    Counts own = __popc(members.at[0]);
    if constexpr (Rule::kept > 1) own |= static_cast<Counts>(__popc(members.at[1])) << 32U;
    Block block(shared.block);
    block.sweep_up(own, AddCounts{});
    Ends<Counts> ends{};
    if (Block::in_first_warp()) {
      const Counts total = block.total();
      const Counts before = look_back(board->slots(), tile, total, AddCounts{}, is_in_place());
      ends.before = tile == 0 ? 0 : before;
      ends.after = ends.before + total;
    }
    const Counts before_thread = block.sweep_down(ends, AddCounts{}).before;
    ends = block.ends();

    if (is_last && threadIdx.x == 0) {
      FOXGRID_UNROLL
      for (int g = 0; g < Rule::kept; ++g) carry->counts[g] += count_of(g, ends.after, count);
    }
    if (outputs[0] == nullptr) return;
    // Nothing moves. Storing anyway would race with the next tile's read of its previous item.
    if (Rule::kept == 1 && target(0, ends.before, first) == input + first &&
        count_of(0, ends.after - ends.before, valid) == valid) {
      return;
    }
    store(shared, items, members, ends, before_thread, first, valid);
  }

 private:
  // For each group, a bit for each of the thread's items that is in it.
  using Members = Items<unsigned, most_groups>;

  __device__ __forceinline__ static int own_first() { return static_cast<int>(threadIdx.x) * n; }

  // Of the group, among `items` items.
  __device__ __forceinline__ static int count_of(int group, unsigned long long counts, int items) {
    const auto low = static_cast<int>(counts & 0xffffffffU);
    const auto high = static_cast<int>(counts >> 32U);
    return group == 0 ? low : group == 1 ? high : items - low - high;
  }

  // Where the group's items go that follow the piece's first `items`, which have these counts.
  __device__ __forceinline__ Item* target(int group, Counts counts, int items) const {
    return outputs[group] + board->start.counts[group] + count_of(group, counts, items);
  }

  // Then a tile overwrites earlier tiles' input, which must have been read.
  __device__ __forceinline__ bool is_in_place() const {
    if (Rule::kept > 1 || outputs[0] == nullptr) return false;
    const auto gap =
        reinterpret_cast<std::uintptr_t>(input) - reinterpret_cast<std::uintptr_t>(target(0, 0, 0));
    return gap < static_cast<std::uintptr_t>(count) * sizeof(Item);
  }

  __device__ __forceinline__ Members judge(Shared& shared, const Items<Item, n>& items, int first,
                                           int valid) const {
    Items<std::uint8_t, n> marks{};
    if constexpr (Rule::reads_flags) {
      marks = Flags::template load<Arrangement::blocked, CacheHint::streaming>(
          shared.flags, flags + first, valid);
    }
    Item previous = items.at[0];
    bool opens_stream = false;
    if constexpr (Rule::reads_previous) {
      if (threadIdx.x > 0) {
        previous = In::peek(shared.stage, input + first, own_first() - 1);
      } else if (first > 0) {
        previous = input[first - 1];
      } else if (board->start.has_previous) {
        previous = board->start.previous;
      } else {
        opens_stream = true;
      }
    }
    unsigned ones = 0;
    unsigned twos = 0;
    FOXGRID_UNROLL
    for (int i = 0; i < n; ++i) {
      const int group = rule.group(items.at[i], previous, marks.at[i]);
      if (group == 1) ones |= 1U << i;
      if (group == 2) twos |= 1U << i;
      previous = items.at[i];
    }
    if (opens_stream) {
      ones &= ~1U;
      twos &= ~1U;
    }
    const int rest = valid - own_first();
    const unsigned live = rest >= n ? ~0U >> (32 - n) : rest > 0 ? (1U << rest) - 1 : 0;
    return {{live & ~(ones | twos), live & ones, live & twos}};
  }

  // Collective, with a barrier.
  __device__ __forceinline__ void store(Shared& shared, const Items<Item, n>& items,
                                        const Members& members, const Ends<Counts>& tile,
                                        Counts before_thread, int first, int valid) const {
    Item* to[Rule::kept];
    int bytes[Rule::kept];
    int base[Rule::kept + 1] = {};
    int next[most_groups] = {};  // offsets in the stage
    FOXGRID_UNROLL
    for (int g = 0; g < Rule::kept; ++g) {
      to[g] = target(g, tile.before, first);
      bytes[g] = count_of(g, tile.after - tile.before, valid) * In::item_bytes;
      base[g + 1] = (base[g] + phase_of(to[g]) + bytes[g] + word_bytes - 1) & -word_bytes;
      next[g] = base[g] + phase_of(to[g]) +
                count_of(g, before_thread - tile.before, own_first()) * In::item_bytes;
    }
    FOXGRID_UNROLL
    for (int i = 0; i < n; ++i) {
      int offset = 0;
      bool is_kept = false;
      FOXGRID_UNROLL
      for (int g = 0; g < Rule::kept; ++g) {
        const bool is_member = (members.at[g] & 1U << i) != 0;
        offset = is_member || g == 0 ? next[g] : offset;
        next[g] += is_member ? In::item_bytes : 0;
        is_kept |= is_member;
      }
      if (is_kept) shared.stage.put(offset, items.at[i]);
    }
    __syncthreads();
    FOXGRID_UNROLL
    for (int g = 0; g < Rule::kept; ++g) {
      shared.stage.template flush<CacheHint::normal>(to[g], bytes[g], base[g]);
    }
  }
};

}  // namespace foxgrid::detail::cuda
