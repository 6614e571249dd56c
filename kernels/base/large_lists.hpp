// Room for long lists on the host. Touching fresh memory page by page costs as much as filling it,
// so they ask for huge pages.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace foxgrid::detail {

template <class T>
void reserve_large(std::vector<T>& list, std::size_t count) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (count * sizeof(T) < 2 * huge_page || count <= list.capacity()) return list.reserve(count);
  std::vector<T> larger;
  larger.reserve(count);
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(larger.data()) % huge_page;
  madvise(reinterpret_cast<char*>(larger.data()) + head,
          (count * sizeof(T) - head) / huge_page * huge_page, MADV_HUGEPAGE);
  larger.assign(list.begin(), list.end());
  list.swap(larger);
}

template <class T>
void resize_large(std::vector<T>& list, std::size_t count, const T& value = {}) {
  reserve_large(list, count);
  list.resize(count, value);
}

}  // namespace foxgrid::detail
