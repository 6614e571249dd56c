#pragma once

#include <concepts>
#include <cstdint>
#include <memory>

#include "kernels/buffer.hpp"

namespace foxgrid::detail {

// Device memory that its copies share, as matrices with one pattern do.
template <class T>
class SharedList {
 public:
  SharedList() = default;
  // Uninitialised.
  SharedList(Device& device, std::int64_t size) : size_(size) {
    const auto buffer = std::make_shared<Buffer<T>>(device, size);
    items_ = {buffer, buffer->span().data()};
  }
  // Borrows the memory.
  explicit SharedList(DeviceSpan<T> memory)
      : items_(std::shared_ptr<T>(), memory.data()), size_(memory.size()) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> SharedList(const SharedList<Mutable>& other)
      : items_(other.items_), size_(other.size_) {}

  [[nodiscard]] T* data() const { return items_.get(); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] DeviceSpan<T> span() const { return {data(), size_}; }
  [[nodiscard]] SharedList part(std::int64_t first, std::int64_t count) const {
    SharedList some;
    some.items_ = {items_, span().subspan(first, count).data()};
    some.size_ = count;
    return some;
  }

 private:
  friend class SharedList<const T>;

  std::shared_ptr<T> items_;
  std::int64_t size_ = 0;
};

}  // namespace foxgrid::detail
