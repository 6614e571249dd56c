// The loader's lower half: a range of global memory, mirrored in shared memory.
//
// A range lies in the stage at its own address's offset within 16 bytes. So 128-bit words of the
// one are words of the other, whatever the items' size and alignment, and only a head and a tail
// of under 16 bytes are left to move singly.
#pragma once

#include <cstdint>

#include "kernels/cuda/bits.cuh"
#include "kernels/cuda/ptx.cuh"

namespace foxgrid::detail::cuda {

inline constexpr int word_bytes = 16;

__device__ __forceinline__ int phase_of(const void* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % word_bytes);
}

// Room for Bytes at any phase. Offsets are in bytes. No member has a barrier: the caller puts one
// between writing and reading.
template <int Threads, int Bytes>
class Stage {
 public:
  static_assert(Threads >= 2 * word_bytes);

  // Collective. Copies at most Most bytes to the offset phase_of(from).
  template <CacheHint Hint, int Most>
  __device__ __forceinline__ void fetch(const void* from, int bytes) {
    static_assert(Most <= Bytes);
    constexpr int rounds = (Most + Threads * word_bytes - 1) / (Threads * word_bytes);
    const Cut cut(from, bytes);
    const auto* source = static_cast<const unsigned char*>(from);
    const int first = cut.head + thread() * word_bytes;
    // All loads are in flight before the first store waits for one.
    Word<word_bytes> words[rounds] = {};
    FOXGRID_UNROLL
    for (int round = 0; round < rounds; ++round) {
      const int i = first + round * Threads * word_bytes;
      if (i < cut.tail) words[round] = load_word<Hint, word_bytes>(source + i);
    }
    if (const int i = cut.edge_byte(); i < bytes) {
      unit<1>(cut.phase + i) = load_word<Hint, 1>(source + i);
    }
    FOXGRID_UNROLL
    for (int round = 0; round < rounds; ++round) {
      const int i = first + round * Threads * word_bytes;
      if (i < cut.tail) unit<word_bytes>(cut.phase + i) = words[round];
    }
  }

  // Collective. Copies the bytes at the offset base + phase_of(to). `base` is a multiple of 16.
  template <CacheHint Hint>
  __device__ __forceinline__ void flush(void* to, int bytes, int base = 0) {
    const Cut cut(to, bytes);
    auto* target = static_cast<unsigned char*>(to);
    FOXGRID_NO_UNROLL
    for (int i = cut.head + thread() * word_bytes; i < cut.tail; i += Threads * word_bytes) {
      store_word<Hint, word_bytes>(target + i, unit<word_bytes>(base + cut.phase + i));
    }
    if (const int i = cut.edge_byte(); i < bytes) {
      store_word<Hint, 1>(target + i, unit<1>(base + cut.phase + i));
    }
  }

  // The offset is a multiple of Unit.
  template <class T, int Unit = (alignof(T) < word_bytes ? alignof(T) : word_bytes)>
  __device__ __forceinline__ T get(int offset) {
    Items<Word<Unit>, sizeof(T) / Unit> units;
    FOXGRID_UNROLL
    for (int i = 0; i < int{sizeof(T)} / Unit; ++i) units.at[i] = unit<Unit>(offset + i * Unit);
    return bits_as<T>(units);
  }

  template <class T, int Unit = (alignof(T) < word_bytes ? alignof(T) : word_bytes)>
  __device__ __forceinline__ void put(int offset, const T& value) {
    const auto units = bits_as<Items<Word<Unit>, sizeof(T) / Unit>>(value);
    FOXGRID_UNROLL
    for (int i = 0; i < int{sizeof(T)} / Unit; ++i) unit<Unit>(offset + i * Unit) = units.at[i];
  }

  // As get(), for a long run of small items: it reads the widest units that it can.
  template <class Run>
  __device__ __forceinline__ Run get_run(int offset) {
    constexpr int size = Bits<Run>::size;
    Bits<Run> bits;
    if (sizeof(Run) % word_bytes == 0 && offset % word_bytes == 0) {
      if constexpr (sizeof(Run) % word_bytes == 0) bits = get<Bits<Run>, word_bytes>(offset);
    } else if constexpr (alignof(Run) >= 4) {
      bits = get<Bits<Run>>(offset);
    } else {
      const auto cover = get<Items<unsigned, size + 1>>(offset & ~3);
      FOXGRID_UNROLL
      for (int i = 0; i < size; ++i) {
        bits.parts[i] = __funnelshift_r(cover.at[i], cover.at[i + 1], 8 * (offset & 3));
      }
    }
    return bits.get();
  }

  template <class Run>
  __device__ __forceinline__ void put_run(int offset, const Run& run) {
    if constexpr (sizeof(Run) % word_bytes == 0) {
      if (offset % word_bytes == 0) return put<Run, word_bytes>(offset, run);
    }
    put(offset, run);
  }

 private:
  static constexpr int row_bytes = 128;  // once across the banks

  // Whole words run from byte `head` of a range to byte `tail`.
  struct Cut {
    int phase;
    int head;
    int tail;

    __device__ __forceinline__ Cut(const void* start, int bytes) : phase(phase_of(start)) {
      head = -phase & (word_bytes - 1);
      if (head > bytes) head = bytes;
      tail = head + ((bytes - head) & -word_bytes);
    }
    // The byte of the head or the tail that this thread moves, or one past the range.
    __device__ __forceinline__ int edge_byte() const {
      return thread() < head ? thread() : tail + thread() - head;
    }
  };

  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }

  // Each row permutes its words, so threads whose runs are 32 to 128 bytes apart use all banks.
  template <int Unit>
  __device__ __forceinline__ Word<Unit>& unit(int offset) {
    return *reinterpret_cast<Word<Unit>*>(bytes_ + (offset ^ (offset >> 3 & 0x70)));
  }

  // get_run() may read a part past its run.
  alignas(word_bytes) unsigned char bytes_[(Bytes + 2 * word_bytes + row_bytes - 1) & -row_bytes];
};

}  // namespace foxgrid::detail::cuda
