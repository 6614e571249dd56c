// The part of CUDA C++ that kernels may use, for a host compiler. The build includes this first in
// every kernel source, as nvcc does its own headers.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "gpu/standin/emulator.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

// The Toolkit's headers define the other keywords for a host compiler.
#define __launch_bounds__(...)
// Inlining everything would only slow the build.
#undef __forceinline__
#define __forceinline__ inline

// The emulator sets these at each switch.
inline uint3 threadIdx{};
inline uint3 blockIdx{};
inline dim3 blockDim;
inline dim3 gridDim;

namespace foxgrid::standin {

inline int own_lane() { return static_cast<int>(threadIdx.x % 32); }

template <class T>
T shuffle(unsigned mask, T value, std::int64_t source) {
  const int from = source >= 0 && source < 32 ? static_cast<int>(source) : own_lane();
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  return std::bit_cast<T>(static_cast<Bits>(
      warp_collective(Collective::shuffle, mask, std::bit_cast<Bits>(value), from)));
}

template <class T, class Update>
T atomic_update(T* address, const Update& update) {
  check_aligned(address, sizeof(T));
  note_atomic();
  yield();
  const T old = *address;
  *address = update(old);
  if (*address != old) note_progress();
  yield();
  return old;
}

}  // namespace foxgrid::standin

inline void __syncthreads(int line = __builtin_LINE()) { foxgrid::standin::block_barrier(line); }

inline void __syncwarp(unsigned mask = ~0U) {
  foxgrid::standin::warp_collective(foxgrid::standin::Collective::sync, mask, 0, 0);
}

// Every write is seen at once here, so a missing fence does not show.
inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  return foxgrid::standin::shuffle(mask, value, source & 31);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta) {
  return foxgrid::standin::shuffle(mask, value,
                                   foxgrid::standin::own_lane() - std::int64_t{delta % 32});
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
  return foxgrid::standin::shuffle(mask, value,
                                   foxgrid::standin::own_lane() + std::int64_t{delta % 32});
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return foxgrid::standin::shuffle(mask, value, foxgrid::standin::own_lane() ^ (flipped & 31));
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return static_cast<unsigned>(
      foxgrid::standin::warp_collective(foxgrid::standin::Collective::ballot, mask, vote, 0));
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<std::uint32_t>(x)); }
inline int __clzll(long long x) { return std::countl_zero(static_cast<std::uint64_t>(x)); }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned atomicAdd(unsigned* address, unsigned value) {
  return foxgrid::standin::atomic_update(address, [=](auto old) { return old + value; });
}

inline unsigned long long atomicAdd(unsigned long long* address, unsigned long long value) {
  return foxgrid::standin::atomic_update(address, [=](auto old) { return old + value; });
}

inline unsigned long long atomicMax(unsigned long long* address, unsigned long long value) {
  return foxgrid::standin::atomic_update(address, [=](auto old) { return std::max(old, value); });
}

inline long long atomicMin(long long* address, long long value) {
  return foxgrid::standin::atomic_update(address, [=](auto old) { return std::min(old, value); });
}

inline unsigned long long atomicMin(unsigned long long* address, unsigned long long value) {
  return foxgrid::standin::atomic_update(address, [=](auto old) { return std::min(old, value); });
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
