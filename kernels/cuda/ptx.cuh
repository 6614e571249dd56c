// All of foxgrid's PTX: global accesses of a stated width, cache policy or memory order.
#pragma once

#include <type_traits>

namespace foxgrid::detail::cuda {

// `read_only` is for memory that nothing writes while the kernel runs, and stores as `normal`.
// `streaming` is for data that is touched once, and may leave the cache first.
enum class CacheHint { normal, read_only, streaming };

template <int Bytes>
struct alignas(Bytes) Word {
  using Part = std::conditional_t<Bytes == 1, unsigned char,
                                  std::conditional_t<Bytes == 2, unsigned short, unsigned>>;
  Part parts[(Bytes + 3) / 4];
};

// An instruction's name must be a literal, so each width is spelled out for each policy.
#define FOXGRID_LOAD(policy)                                                             \
  if constexpr (Bytes == 16) {                                                           \
    asm volatile("ld.global" policy ".v4.u32 {%0, %1, %2, %3}, [%4];"                    \
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                        \
                 : "l"(at)                                                               \
                 : "memory");                                                            \
  } else if constexpr (Bytes == 8) {                                                     \
    asm volatile("ld.global" policy ".v2.u32 {%0, %1}, [%2];"                            \
                 : "=r"(r[0]), "=r"(r[1])                                                \
                 : "l"(at)                                                               \
                 : "memory");                                                            \
  } else if constexpr (Bytes == 4) {                                                     \
    asm volatile("ld.global" policy ".u32 %0, [%1];" : "=r"(r[0]) : "l"(at) : "memory"); \
  } else if constexpr (Bytes == 2) {                                                     \
    asm volatile("ld.global" policy ".u16 %0, [%1];" : "=r"(r[0]) : "l"(at) : "memory"); \
  } else {                                                                               \
    asm volatile("ld.global" policy ".u8 %0, [%1];" : "=r"(r[0]) : "l"(at) : "memory");  \
  }

#define FOXGRID_STORE(policy)                                                                 \
  if constexpr (Bytes == 16) {                                                                \
    asm volatile("st.global" policy ".v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(r[0]),   \
                 "r"(r[1]), "r"(r[2]), "r"(r[3])                                              \
                 : "memory");                                                                 \
  } else if constexpr (Bytes == 8) {                                                          \
    asm volatile("st.global" policy ".v2.u32 [%0], {%1, %2};" ::"l"(at), "r"(r[0]), "r"(r[1]) \
                 : "memory");                                                                 \
  } else if constexpr (Bytes == 4) {                                                          \
    asm volatile("st.global" policy ".u32 [%0], %1;" ::"l"(at), "r"(r[0]) : "memory");        \
  } else if constexpr (Bytes == 2) {                                                          \
    asm volatile("st.global" policy ".u16 [%0], %1;" ::"l"(at), "r"(r[0]) : "memory");        \
  } else {                                                                                    \
    asm volatile("st.global" policy ".u8 [%0], %1;" ::"l"(at), "r"(r[0]) : "memory");         \
  }

// `from` is global memory, aligned to Bytes.
template <CacheHint Hint, int Bytes>
__device__ __forceinline__ Word<Bytes> load_word(const void* from) {
  const auto at = __cvta_generic_to_global(from);
  unsigned r[(Bytes + 3) / 4];
  if constexpr (Hint == CacheHint::read_only) {
    FOXGRID_LOAD(".nc")
  } else if constexpr (Hint == CacheHint::streaming) {
    FOXGRID_LOAD(".cs")
  } else {
    FOXGRID_LOAD("")
  }
  Word<Bytes> word;
#pragma unroll
  for (int i = 0; i < (Bytes + 3) / 4; ++i) word.parts[i] = r[i];
  return word;
}

// `to` is global memory, aligned to Bytes.
template <CacheHint Hint, int Bytes>
__device__ __forceinline__ void store_word(void* to, Word<Bytes> word) {
  const auto at = __cvta_generic_to_global(to);
  unsigned r[(Bytes + 3) / 4];
#pragma unroll
  for (int i = 0; i < (Bytes + 3) / 4; ++i) r[i] = word.parts[i];
  if constexpr (Hint == CacheHint::streaming) {
    FOXGRID_STORE(".cs")
  } else {
    FOXGRID_STORE("")
  }
}

#undef FOXGRID_LOAD
#undef FOXGRID_STORE

// These four are atomic among the threads of one device.
__device__ __forceinline__ unsigned load_acquire(const unsigned* from) {
  unsigned value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

__device__ __forceinline__ void store_release(unsigned* to, unsigned value) {
  asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

__device__ __forceinline__ unsigned long long load_relaxed(const unsigned long long* from) {
  unsigned long long value;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(from) : "memory");
  return value;
}

__device__ __forceinline__ void store_relaxed(unsigned long long* to, unsigned long long value) {
  asm volatile("st.relaxed.gpu.u64 [%0], %1;" ::"l"(to), "l"(value) : "memory");
}

// Every spin loop calls this, to leave the L2 cache to the blocks that it waits for.
__device__ __forceinline__ void spin_pause() { __nanosleep(100); }

}  // namespace foxgrid::detail::cuda
