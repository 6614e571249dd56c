// A pass's reads from memory and writes to it, issued a few cache lines at a time between pieces of
// compute. A core has room for only a dozen or two lines in flight: it stalls on a longer burst,
// and memory then idles while it computes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {

// From the second-level cache into the first. That takes room in flight too, so a load that had to
// do it would wait for the traffic with memory.
[[gnu::always_inline]] inline void prefetch_nearest(const void* memory, std::int64_t bytes) {
  for (std::int64_t line = 0; line < bytes; line += 64)
    __builtin_prefetch(static_cast<const char*>(memory) + line);
}

// Prefetches a block one window ahead of its reader. A window's pages are asked for side by side,
// because the hardware follows each page on its own, and so keeps more lines in flight. What the
// reader needs next is brought into the first-level cache.
class ReadAhead {
 public:
  // The reader's next block starts `stride` blocks on.
  ReadAhead(const void* block, std::int64_t block_bytes, std::int64_t stride)
      : block_(static_cast<const std::byte*>(block)),
        block_bytes_(block_bytes),
        next_block_(stride * block_bytes) {}

  void keep_ahead_of(std::int64_t read_bytes) {
    for (; asked_ < read_bytes; asked_ += pages * line) {
      prefetch_nearest(block_ + asked_ + near, pages * line);
      const std::int64_t start = (asked_ & -window) + window;
      const std::byte* first =
          block_ + (start < block_bytes_ ? start : next_block_) + (asked_ & (window - 1)) / pages;
      for (std::int64_t p = 0; p < pages; ++p) prefetch_lines(first + p * page, line);
    }
  }

 private:
  static constexpr std::int64_t line = 64;
  static constexpr std::int64_t page = 4096;
  static constexpr std::int64_t pages = 8;
  static constexpr std::int64_t near = 2048;  // bytes
  static constexpr std::int64_t window = pages * page;

  const std::byte* block_;
  std::int64_t block_bytes_;
  std::int64_t next_block_;
  std::int64_t asked_ = 0;  // bytes
};

// Copies a buffer to an output in parts. Each `end` points into the buffer.
class WriteBehind {
 public:
  WriteBehind() = default;
  WriteBehind(MoveKernels::Copy copy, void* to, const std::byte* from)
      : copy_(copy), to_(static_cast<std::byte*>(to)), from_(from) {}

  // Stops at the output's last line border before `end`, since only whole lines can be streamed.
  void write_lines(const std::byte* end) { write(end - from_ - past_line(to_ + (end - from_))); }
  void write_all(const std::byte* end) { write(end - from_); }

  // After write_lines(end), lets the buffer go on at `start`, which has room for a line before it.
  void wrap_around(const std::byte* end, std::byte* start) {
    std::byte rest[64];
    std::memcpy(rest, end - sizeof rest, sizeof rest);
    std::memcpy(start - sizeof rest, rest, sizeof rest);
    from_ -= end - start;
  }

 private:
  void write(std::int64_t bytes) {
    if (bytes <= 0) return;
    copy_(to_, from_, bytes);
    to_ += bytes;
    from_ += bytes;
  }

  MoveKernels::Copy copy_ = nullptr;
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
};

}  // namespace foxgrid::detail::cpu
