#include "kernels/cpu/workers.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>

#include "kernels/cpu/host.hpp"
#include "kernels/cpu/team.hpp"

namespace foxgrid::detail::cpu {

// A thread has up to three blocks in its cache: the one that it reads, and two in its scratch.
// A larger cache does not call for blocks beyond the limit, which were slower with 2 MiB.
// The last-level cache is shared with strangers, so the threads' own caches say when to stream.
Workers::Workers(const Team& team, const MoveKernels& moves, bool has_avx2)
    : team_(team),
      moves_(moves),
      has_avx2_(has_avx2),
      block_bytes_(std::clamp<std::int64_t>(
          static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(second_level_cache_bytes() / 4)),
          64 << 10, most_block_bytes)),
      most_cached_bytes_(
          2 * std::max<std::int64_t>(team.threads() * second_level_cache_bytes(), 1 << 20)) {}

int Workers::threads() const { return team_.threads(); }

void Workers::run(BlockPass& pass, std::int64_t blocks, void* scratch,
                  std::int64_t own_bytes) const {
  constexpr std::int64_t broken = INT64_MAX;
  constexpr int spins_before_yielding = 1 << 12;
  alignas(64) std::atomic<std::int64_t> turn = 0;
  team_.run_together(blocks * Team::bytes_per_thread / 2, [&](int thread, int threads) {
    std::byte* own = static_cast<std::byte*>(scratch) + thread * own_bytes;
    try {
      if (thread < blocks) pass.read(thread, own);
      for (std::int64_t block = thread; block < blocks; block += threads) {
        for (int spins = 0; turn.load(std::memory_order_acquire) < block; ++spins) {
          if (spins >= spins_before_yielding) std::this_thread::yield();
        }
        if (turn.load(std::memory_order_relaxed) == broken) return;
        pass.link(block, own);
        std::int64_t mine = block;
        turn.compare_exchange_strong(mine, block + 1, std::memory_order_release);
        if (block + threads < blocks) {
          pass.write_and_read(block, block + threads, own);
        } else {
          pass.write(block, own);
        }
      }
    } catch (...) {
      turn = broken;  // a functor threw, and no thread may wait for this one
      throw;
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);  // orders the streamed stores too
  });
}

MoveKernels::Copy Workers::copy_for(std::int64_t whole_bytes) const {
  if (whole_bytes > most_cached_bytes_) return moves_.stream;
  return [](void* to, const void* from, std::int64_t bytes) { std::memcpy(to, from, bytes); };
}

}  // namespace foxgrid::detail::cpu
