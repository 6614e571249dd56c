#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace foxgrid::detail {

// Takes large blocks from the system itself. The heap would keep them when they are freed, and a
// reader's peak memory would then be the sum of its stages.
template <class T>
struct PageAllocator {
  using value_type = T;
  static constexpr std::size_t least_items = (std::size_t{64} << 10) / sizeof(T);

  PageAllocator() = default;
  template <class Other>
  explicit PageAllocator(PageAllocator<Other> /*other*/) {}

  T* allocate(std::size_t count) {
    if (count < least_items) return std::allocator<T>().allocate(count);
    void* pages = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(pages);
  }
  void deallocate(T* items, std::size_t count) {
    if (count < least_items) return std::allocator<T>().deallocate(items, count);
    munmap(items, count * sizeof(T));
  }
  bool operator==(const PageAllocator&) const = default;
};

template <class T>
using PageList = std::vector<T, PageAllocator<T>>;

}  // namespace foxgrid::detail
