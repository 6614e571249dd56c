// The stand-in's twin of kernels/cuda/ptx.cuh. It checks every address.
#pragma once

#include <cstring>
#include <type_traits>

#include "gpu/standin/language.hpp"

namespace foxgrid::standin {

template <class T>
T load_signal(const T* address) {
  check_global(address, sizeof(T));
  yield();
  return *address;
}

// Each kind of access mostly stays in one array.
template <auto Hint, int Bytes>
[[gnu::always_inline]] inline void check_access(const void* address) {
  static constinit KnownArray last{};
  if (reinterpret_cast<std::uintptr_t>(address) % Bytes != 0 || !last.holds(address, Bytes))
    last = check_global(address, Bytes);
}

// Others get to run on both sides, so they see a flag that was stored before its value.
template <class T>
void store_signal(T* address, T value) {
  check_global(address, sizeof(T));
  atomic_update(address, [=](T /*old*/) { return value; });
}

}  // namespace foxgrid::standin

namespace foxgrid::detail::cuda {

enum class CacheHint { normal, read_only, streaming };

template <int Bytes>
struct alignas(Bytes) Word {
  static_assert(Bytes == 1 || Bytes == 2 || Bytes == 4 || Bytes == 8 || Bytes == 16);
  using Part = std::conditional_t<Bytes == 1, unsigned char,
                                  std::conditional_t<Bytes == 2, unsigned short, unsigned>>;
  Part parts[(Bytes + 3) / 4];
};

template <CacheHint Hint, int Bytes>
inline Word<Bytes> load_word(const void* address) {
  standin::check_access<Hint, Bytes>(address);
  Word<Bytes> word;
  std::memcpy(&word, address, Bytes);
  return word;
}

template <CacheHint Hint, int Bytes>
void store_word(void* address, Word<Bytes> word) {
  standin::check_access<Hint, Bytes>(address);
  std::memcpy(address, &word, Bytes);
}

inline unsigned load_acquire(const unsigned* address) { return standin::load_signal(address); }

inline void store_release(unsigned* address, unsigned value) {
  standin::store_signal(address, value);
}

inline unsigned long long load_relaxed(const unsigned long long* address) {
  return standin::load_signal(address);
}

inline void store_relaxed(unsigned long long* address, unsigned long long value) {
  standin::store_signal(address, value);
}

inline void spin_pause() { standin::yield(); }

}  // namespace foxgrid::detail::cuda
