// Any trivially copyable value as 32-bit parts, which is how registers and shuffles hold it.
#pragma once

#include <cstring>

#include "kernels/cuda/launch.cuh"

// For loops that run once for a tile or a warp, where unrolling only makes the code longer.
#ifdef __CUDACC__
#define FOXGRID_NO_UNROLL _Pragma("unroll 1")
#else
#define FOXGRID_NO_UNROLL
#endif

namespace foxgrid::detail::cuda {

// The first bytes of `from`, as a To. Any further bytes of the result are zero.
template <class To, class From>
__device__ __forceinline__ To bits_as(const From& from) {
  To to{};
  memcpy(static_cast<void*>(&to), &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Trivial whatever T's constructors do, so it may live in shared memory.
template <class T>
struct Bits {
  static constexpr int size = (sizeof(T) + 3) / 4;
  unsigned parts[size];

  __device__ __forceinline__ T get() const { return bits_as<T>(*this); }
  __device__ __forceinline__ void set(const T& value) { *this = bits_as<Bits>(value); }
};

// One thread's items, in registers as long as every index is known when compiling.
template <class T, int N>
struct Items {
  T at[N];
};

}  // namespace foxgrid::detail::cuda
