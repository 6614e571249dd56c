// What set-up's steps would take from the standard library, which a GPU's kernels cannot call.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

template <class T>
FOXGRID_HOST_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
FOXGRID_HOST_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

FOXGRID_HOST_DEVICE inline std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// For a flag of 0 or 1. It takes no branch.
FOXGRID_HOST_DEVICE inline double zero_if(std::uint32_t flag, double value) {
  const std::uint64_t bits = bits_of(value) & (std::uint64_t{flag} - 1);
  memcpy(&value, &bits, sizeof bits);
  return value;
}

// Returns the count before.
FOXGRID_HOST_DEVICE inline std::int64_t count_one(std::int64_t* count) {
#ifdef __CUDA_ARCH__
  return static_cast<std::int64_t>(atomicAdd(reinterpret_cast<unsigned long long*>(count), 1ULL));
#else
  return __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
#endif
}

FOXGRID_HOST_DEVICE inline void raise_flag(std::uint32_t* flag) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile std::uint32_t*>(flag) = 1;
#else
  if (__atomic_load_n(flag, __ATOMIC_RELAXED) == 0) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

// Both are positive, so their bits compare as they do.
FOXGRID_HOST_DEVICE inline void keep_least(double* least, double value) {
#ifdef __CUDA_ARCH__
  if (value < *static_cast<volatile double*>(least))
    atomicMin(reinterpret_cast<long long*>(least), __double_as_longlong(value));
#else
  double seen = 0;
  __atomic_load(least, &seen, __ATOMIC_RELAXED);
  while (value < seen && !__atomic_compare_exchange(least, &seen, &value, true, __ATOMIC_RELAXED,
                                                    __ATOMIC_RELAXED)) {
  }
#endif
}

// The first place in a rising list whose item is not below `wanted`.
template <class T>
FOXGRID_HOST_DEVICE std::int64_t first_not_below(T wanted, const T* items, std::int64_t count) {
  std::int64_t first = 0;
  for (; count > 1; count -= count / 2)
    first += items[first + count / 2 - 1] < wanted ? count / 2 : 0;
  return first + (count == 1 && items[first] < wanted ? 1 : 0);
}

// The place that an item has in a short list, once that is sorted. It takes no branch.
FOXGRID_HOST_DEVICE inline std::int64_t count_below(std::int32_t item, const std::int32_t* items,
                                                    std::int64_t count) {
  std::int32_t below = 0;
  for (std::int64_t i = 0; i < count; ++i) below += items[i] < item ? 1 : 0;
  return below;
}

// Shell's sort, which needs no memory. Most lists are short, or in order already.
template <class T>
FOXGRID_HOST_DEVICE void sort_items(T* items, std::int64_t count) {
  std::int64_t ordered = 1;
  while (ordered < count && items[ordered - 1] <= items[ordered]) ++ordered;
  if (ordered >= count) return;
  std::int64_t gap = 1;
  while (gap < count / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (std::int64_t i = gap; i < count; ++i) {
      const T item = items[i];
      std::int64_t place = i;
      for (; place >= gap && item < items[place - gap]; place -= gap)
        items[place] = items[place - gap];
      items[place] = item;
    }
  }
}

}  // namespace foxgrid::detail
