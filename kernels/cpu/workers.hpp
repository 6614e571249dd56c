// What the CPU's scan and partition templates need of the library: threads, and SIMD moves. So a
// program that instantiates them needs neither OpenMP nor Highway.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/device.hpp"

namespace foxgrid::detail::cpu {

struct MoveKernels {
  // Bytes that compress() may write past its last item.
  static constexpr std::int64_t slack = 64;

  // Packs the items whose byte in `groups` equals `group`, and returns how many there were. Entry
  // s is for items of 2^s bytes. It is null where the instruction set has nothing to offer.
  using Compress = std::int64_t (*)(const void* items, const std::uint8_t* groups,
                                    std::int64_t count, std::uint8_t group, void* to);
  std::array<Compress, 4> compress;
  // A copy that goes around the cache, so that the target is not read first.
  void (*stream)(void* to, const void* from, std::int64_t bytes);
};

// One pass over memory, in blocks that fit a core's cache. Threads take the blocks in turn. Only
// link() waits for the block before, and it touches nothing but totals.
class BlockPass {
 public:
  virtual ~BlockPass() = default;
  // `own` is the thread's scratch, which keeps its content through one block's three calls.
  virtual void read(std::int64_t block, std::byte* own) = 0;
  virtual void link(std::int64_t block, std::byte* own) = 0;
  virtual void write(std::int64_t block, std::byte* own) = 0;
};

class Team;

class Workers {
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
  const MoveKernels& moves_;
  bool has_avx2_;
};

// Of a device that make_cpu_device() made.
const Workers& workers_of(Device& device);

}  // namespace foxgrid::detail::cpu
