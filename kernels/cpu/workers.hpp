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

  // Packs the items whose byte in `groups` equals `group`, and returns how many there were. It
  // prefetches `ahead` bytes on. Entry s is for items of 2^s bytes, and is null where the
  // instruction set has nothing to offer.
  using Compress = std::int64_t (*)(const void* items, const std::uint8_t* groups,
                                    std::int64_t count, std::uint8_t group, void* to,
                                    std::int64_t ahead);
  std::array<Compress, 4> compress;
  // Item 4i + p is item i of plane p. The four planes have `count` items each, which fill whole
  // cache lines, and are aligned to those. Entry s is again for items of 2^s bytes.
  std::array<void (*)(const void* items, std::int64_t count, void* planes), 4> deal;
  std::array<void (*)(const void* planes, std::int64_t count, void* items), 4> collect;
  // A copy that goes around the cache, so that the target is not read first.
  void (*stream)(void* to, const void* from, std::int64_t bytes);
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

// Bytes from a piece of a block to what should be prefetched meanwhile. Near the block's end that
// is the start of the thread's next one, `stride` blocks on.
constexpr std::int64_t read_ahead(std::int64_t done_bytes, std::int64_t block_bytes,
                                  std::int64_t stride) {
  const bool is_inside = done_bytes + prefetch_distance < block_bytes;
  return prefetch_distance + (is_inside ? 0 : (stride - 1) * block_bytes);
}

// Bytes from the start of its cache line.
inline std::int64_t past_line(const void* place) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(place) % 64);
}

class Team;

class FOXGRID_EXPORT Workers {
 public:
  Workers(const Team& team, const MoveKernels& moves, bool has_avx2)
      : team_(team), moves_(moves), has_avx2_(has_avx2) {}

  [[nodiscard]] int threads() const;
  [[nodiscard]] const MoveKernels& moves() const { return moves_; }

  // `scratch` has `own_bytes` for each thread.
  void run(BlockPass& pass, std::int64_t blocks, void* scratch, std::int64_t own_bytes) const;

  // An output of `whole_bytes` that is too large to stay in cache is streamed.
  void copy_out(void* to, const void* from, std::int64_t bytes, std::int64_t whole_bytes) const;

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
};

// Of a device that make_cpu_device() made.
FOXGRID_EXPORT const Workers& workers_of(Device& device);

}  // namespace foxgrid::detail::cpu
