// How a piece is cut into tiles, and the scratch that its tiles share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/base/integers.hpp"
#include "kernels/cuda/loader.cuh"
#include "kernels/cuda/look_back.cuh"

namespace foxgrid::detail::cuda {

// A look-back costs the same for any tile, so a tile has about 16 KiB however small its items
// are. All three numbers are powers of two. They have not been tuned on a GPU.
template <int ItemBytes>
struct TileShape {
  static_assert(ItemBytes <= 512, "a tile of such items does not fit in shared memory");
  static constexpr int threads = ItemBytes == 1 ? 512 : ItemBytes <= 128 ? 256 : 64;
  static constexpr int per_thread = std::clamp<int>(std::bit_floor(64U / ItemBytes), 1, 32);
  static constexpr int items = threads * per_thread;

  static int tiles(std::int32_t count) { return static_cast<int>(ceil_div(count, items)); }
};

// The head of the scratch, which a slot for each tile follows. Tiles read Start, a copy of what
// they need of the carry, because the last one changes the carry while others still run.
template <class Start, class Value>
struct alignas(64) Board {
  Start start;
  unsigned next_tile;

  static std::int64_t bytes(int tiles) { return sizeof(Board) + tiles * sizeof(Slot<Value>); }

  __device__ __forceinline__ Slot<Value>* slots() {
    return reinterpret_cast<Slot<Value>*>(this + 1);
  }

  // Collective, with a barrier. Blocks may start in any order, and one that has not started may
  // never run while others wait. This way, every earlier tile belongs to a running block.
  __device__ __forceinline__ int take_tile(int& shared) {
    if (threadIdx.x == 0) shared = static_cast<int>(atomicAdd(&next_tile, 1U));
    __syncthreads();
    return shared;
  }
};

using SlotLoader = Loader<unsigned long long, 64, 16>;

template <class Start, class Value, class Carry>
__global__ void clear_board(Board<Start, Value>* board, const Carry* carry, int words) {
  using Zeros = Stage<64, SlotLoader::tile_bytes>;
  FOXGRID_SHARED(Zeros, stage);
  const int first = static_cast<int>(blockIdx.x) * SlotLoader::tile;
  const int count = words - first < SlotLoader::tile ? words - first : SlotLoader::tile;
  auto* slots = reinterpret_cast<unsigned long long*>(board->slots());
  SlotLoader::store<Arrangement::blocked>(stage, slots + first, count, {});
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    board->start = Start::of(*carry);
    board->next_tile = 0;
  }
}

// Queues the making of a board for `tiles` tiles in the scratch.
template <class Start, class Value, class Carry>
void set_up_board(void* scratch, const Carry* carry, int tiles, Stream& on) {
  auto* board = static_cast<Board<Start, Value>*>(scratch);
  const int words = tiles * Bits<Value>::size;
  launch(clear_board<Start, Value, Carry>, static_cast<int>(ceil_div(words, SlotLoader::tile)), 64,
         on, board, carry, words);
}

// The kernel of a scan or a partition, with a block for each tile.
template <class Job>
__global__ void __launch_bounds__(Job::Shape::threads, Job::resident_blocks)
    run_tiles(const Job job) {
  using Shared = typename Job::Shared;
  FOXGRID_SHARED(Shared, shared);
  job.run(shared);
}

}  // namespace foxgrid::detail::cuda
