// What the CPU's scan and partition templates need of the library: threads, and SIMD moves. So a
// program that instantiates them needs neither OpenMP nor Highway.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/base/portable.hpp"
#include "kernels/device.hpp"

namespace foxgrid::detail::cpu {

struct MoveKernels {
  // Bytes that compress() may write past its last item.
  static constexpr std::int64_t slack = 64;

  // Packs the items whose byte in `groups` equals `group`, and returns how many there were. Entry s
  // is for items of 2^s bytes, and is null where the instruction set has nothing to offer.
  using Compress = std::int64_t (*)(const void* items, const std::uint8_t* groups,
                                    std::int64_t count, std::uint8_t group, void* to);
  std::array<Compress, 4> compress;
  // Only counts them.
  std::int64_t (*count_members)(const std::uint8_t* groups, std::int64_t count, std::uint8_t group);
  // Item 4i + p is item i of plane p. The four planes have `count` items each, which fill whole
  // cache lines, and are aligned to those. Entry s is again for items of 2^s bytes.
  std::array<void (*)(const void* items, std::int64_t count, void* planes), 4> deal;
  std::array<void (*)(const void* planes, std::int64_t count, void* items), 4> collect;
  using Copy = void (*)(void* to, const void* from, std::int64_t bytes);
  // A copy that goes around the cache, so that the target is not read first.
  Copy stream;

  // Packs the first k + 1 groups in one pass, by entry [k][s], and moves their `ends` on. With each
  // line it prefetches the one `ahead` bytes on. Null unless that is faster on this CPU.
  using Split = void (*)(const void* items, const std::uint8_t* groups, std::int64_t count,
                         std::byte** ends, std::int64_t ahead);
  std::array<std::array<Split, 4>, 3> split = {};
};

// One pass over memory, in blocks that fit a core's cache. Threads take the blocks in turn. Only
// link() waits for the block before, and it touches nothing but totals.
class BlockPass {
 public:
  virtual ~BlockPass() = default;
  // `own` is the thread's scratch, which keeps its content from one call to the next.
  virtual void read(std::int64_t block, std::byte* own) = 0;
  virtual void link(std::int64_t block, std::byte* own) = 0;
  virtual void write(std::int64_t block, std::byte* own) = 0;
  // `next` is the thread's next block. Doing both at once keeps memory busy in both directions.
  virtual void write_and_read(std::int64_t block, std::int64_t next, std::byte* own) = 0;
};

// Bytes by which a stream is asked for ahead of its use.
inline constexpr int prefetch_distance = 8192;

// Into the second-level cache, which can have far more misses outstanding than the first. Inlined
// by force, since GCC would drop a call that has no effect but this.
[[gnu::always_inline]] inline void prefetch_lines(const void* memory, std::int64_t bytes) {
  for (std::int64_t line = 0; line < bytes; line += 64)
    __builtin_prefetch(static_cast<const char*>(memory) + line, 0, 2);
}

// Bytes from the start of its cache line.
inline std::int64_t past_line(const void* place) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(place) % 64);
}

class Team;

class FOXGRID_EXPORT Workers {
 public:
  static constexpr std::int64_t most_block_bytes = 256 << 10;

  Workers(const Team& team, const MoveKernels& moves, bool has_avx2);

  [[nodiscard]] int threads() const;
  [[nodiscard]] const MoveKernels& moves() const { return moves_; }
  // A power of two, chosen from this CPU's cache.
  [[nodiscard]] std::int64_t block_bytes() const { return block_bytes_; }

  // `scratch` has `own_bytes` for each thread.
  void run(BlockPass& pass, std::int64_t blocks, void* scratch, std::int64_t own_bytes) const;

  // An output of `whole_bytes` that is too large to stay in cache is streamed.
  [[nodiscard]] MoveKernels::Copy copy_for(std::int64_t whole_bytes) const;

  // Runs loops that the compiler can vectorize, a caller's functor in them included. It stops at
  // AVX2: the later sets bring a fused multiply-add, with which it could change a functor's bits.
  template <class Loops>
  void vectorized(const Loops& loops) const {
    if (has_avx2_) return with_avx2(loops);
    loops();
  }

 private:
  template <class Loops>
#ifdef __x86_64__
  [[gnu::target("avx2"), gnu::flatten]]
#endif
  static void
  with_avx2(const Loops& loops) {
    loops();
  }

  const Team& team_;
  MoveKernels moves_;
  bool has_avx2_;
  std::int64_t block_bytes_;
  std::int64_t most_cached_bytes_;  // of an output
};

// Of a device that make_cpu_device() made.
FOXGRID_EXPORT const Workers& workers_of(Device& device);

}  // namespace foxgrid::detail::cpu
