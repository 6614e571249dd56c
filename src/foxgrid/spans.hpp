// The caller's arrays that std::span cannot describe.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points to

namespace foxgrid {

// Borrowed signed indices of 32 or 64 bits, in any contiguous range. They count from `base`.
class IndexSpan {
 public:
  IndexSpan() = default;
  template <class List, std::signed_integral Index = std::ranges::range_value_t<List>>
  IndexSpan(const List& list, int base = 0)
      : data_(std::data(list)), size_(std::ssize(list)), is_wide_(sizeof(Index) == 8), base_(base) {
    static_assert(sizeof(Index) == 4 || sizeof(Index) == 8, "indices have 32 or 64 bits");
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] int base() const { return base_; }
  // As it was given.
  [[nodiscard]] std::int64_t operator[](std::int64_t i) const {
    return is_wide_ ? static_cast<const std::int64_t*>(data_)[i]
                    : static_cast<const std::int32_t*>(data_)[i];
  }

 private:
  const void* data_ = nullptr;
  std::int64_t size_ = 0;
  bool is_wide_ = false;
  int base_ = 0;
};

// Borrowed items in the memory of the context's GPU. A call that takes them comes after the work
// that is queued on `stream`, and is complete on return.
template <class T>
class GpuSpan {
 public:
  GpuSpan(T* data, std::size_t size, CUstream_st* stream = nullptr)
      : data_(data), size_(size), stream_(stream) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> GpuSpan(GpuSpan<Mutable> other)
      : GpuSpan(other.data(), other.size(), other.stream()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] CUstream_st* stream() const { return stream_; }

 private:
  T* data_;
  std::size_t size_;
  CUstream_st* stream_;
};

}  // namespace foxgrid
