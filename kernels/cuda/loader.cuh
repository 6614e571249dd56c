// The one way that kernels read and write contiguous global memory.
//
// It takes any trivially copyable type at any address that the type allows, and any part of a
// tile. The body always moves in 128-bit words, and no byte outside the range is touched.
#pragma once

#include <type_traits>

#include "kernels/cuda/stage.cuh"

namespace foxgrid::detail::cuda {

// The items in one 128-bit word.
template <class T>
inline constexpr int per_word = word_bytes / int{sizeof(T)};
template <class T>
using Pack = Items<T, per_word<T>>;

// A value of up to one word that is aligned to its size needs no stage. The solvers pad and align
// their vectors and matrices for this.
template <class Value, CacheHint Hint = CacheHint::normal>
__device__ __forceinline__ Value load_aligned(const void* from) {
  return bits_as<Value>(load_word<Hint, int{sizeof(Value)}>(from));
}

template <CacheHint Hint = CacheHint::normal, class Value>
__device__ __forceinline__ void store_aligned(void* to, const Value& value) {
  store_word<Hint, int{sizeof(Value)}>(to, bits_as<Word<int{sizeof(Value)}>>(value));
}

// Which item of a tile is item i of thread t: t * N + i, or i * Threads + t.
enum class Arrangement { blocked, striped };

// Moves tiles of N items for each of a block's threads, through a stage that the caller owns.
// All of the block calls each function, with a barrier since the stage's last use.
template <class T, int Threads, int N>
struct Loader {
  static_assert(std::is_trivially_copyable_v<T>);
  static constexpr int tile = Threads * N;
  static constexpr int item_bytes = sizeof(T);
  static constexpr int tile_bytes = tile * item_bytes;

  // `count` is from 1 to a tile. Items past it are copies of the first, so no functor meets a
  // value that was not in the input. The tile stays in the stage, for peek().
  template <Arrangement How, CacheHint Hint = CacheHint::normal, int Bytes>
  __device__ __forceinline__ static Items<T, N> load(Stage<Threads, Bytes>& stage, const T* from,
                                                     int count) {
    stage.template fetch<Hint, tile_bytes>(from, count * item_bytes);
    __syncthreads();
    if (count < tile) {
      const T filler = peek(stage, from, 0);
      FOXGRID_NO_UNROLL
      for (int i = count + thread(); i < tile; i += Threads) stage.put(offset(from, i), filler);
      __syncthreads();
    }
    if constexpr (How == Arrangement::blocked) {
      return stage.template get_run<Items<T, N>>(offset(from, thread() * N));
    } else {
      Items<T, N> items;
      FOXGRID_UNROLL
      for (int i = 0; i < N; ++i) items.at[i] = peek(stage, from, i * Threads + thread());
      return items;
    }
  }

  // Writes the first `count` items. The whole tile stays in the stage, for peek().
  template <Arrangement How, CacheHint Hint = CacheHint::normal, int Bytes>
  __device__ __forceinline__ static void store(Stage<Threads, Bytes>& stage, T* to, int count,
                                               const Items<T, N>& items) {
    static_assert(tile_bytes <= Bytes);
    if constexpr (How == Arrangement::blocked) {
      stage.put_run(offset(to, thread() * N), items);
    } else {
      FOXGRID_UNROLL
      for (int i = 0; i < N; ++i) stage.put(offset(to, i * Threads + thread()), items.at[i]);
    }
    __syncthreads();
    stage.template flush<Hint>(to, count * item_bytes);
  }

  // Not collective. Item i of the tile that was last loaded from, or stored to, `address`.
  template <int Bytes>
  __device__ __forceinline__ static T peek(Stage<Threads, Bytes>& stage, const T* address, int i) {
    return stage.template get<T>(offset(address, i));
  }

 private:
  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ __forceinline__ static int offset(const T* address, int i) {
    return phase_of(address) + i * item_bytes;
  }
};

}  // namespace foxgrid::detail::cuda
