// Borrowed device memory. The views have no operator[]: only a back end may look inside.
#pragma once

#include <cassert>
#include <concepts>
#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

template <class T>
class DeviceSpan {
 public:
  DeviceSpan() = default;
  FOXGRID_HOST_DEVICE DeviceSpan(T* data, std::int64_t size) : data_(data), size_(size) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> DeviceSpan(DeviceSpan<Mutable> other)
      : data_(other.data()), size_(other.size()) {}

  [[nodiscard]] FOXGRID_HOST_DEVICE T* data() const { return data_; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t bytes() const { return size_ * std::int64_t{sizeof(T)}; }
  [[nodiscard]] FOXGRID_HOST_DEVICE bool empty() const { return size_ == 0; }
  [[nodiscard]] DeviceSpan subspan(std::int64_t first, std::int64_t count) const {
    assert(first >= 0 && count >= 0 && first + count <= size_);
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

// A column-major matrix, or vectors side by side.
template <class T>
class MatrixView {
 public:
  MatrixView() = default;
  FOXGRID_HOST_DEVICE MatrixView(T* data, std::int64_t rows, std::int64_t cols, std::int64_t stride)
      : data_(data), rows_(rows), cols_(cols), stride_(stride) {}
  // The start of `memory`, with no gaps between the columns.
  MatrixView(DeviceSpan<T> memory, std::int64_t rows, std::int64_t cols)
      : MatrixView(memory.subspan(0, rows * cols).data(), rows, cols, rows) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> MatrixView(MatrixView<Mutable> other)
      : MatrixView(other.data(), other.rows(), other.cols(), other.stride()) {}

  [[nodiscard]] FOXGRID_HOST_DEVICE T* data() const { return data_; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t rows() const { return rows_; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t cols() const { return cols_; }
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t stride() const { return stride_; }
  [[nodiscard]] FOXGRID_HOST_DEVICE bool empty() const { return rows_ == 0 || cols_ == 0; }

  [[nodiscard]] DeviceSpan<T> column(std::int64_t col) const {
    assert(col >= 0 && col < cols_);
    return {data_ + col * stride_, rows_};
  }
  [[nodiscard]] MatrixView columns(std::int64_t first, std::int64_t count) const {
    assert(first >= 0 && first + count <= cols_);
    return {data_ + first * stride_, rows_, count, stride_};
  }
  // May reach into the margins of vectors that have them, so `first` can be negative.
  [[nodiscard]] MatrixView row_range(std::int64_t first, std::int64_t count) const {
    return {data_ + first, count, cols_, stride_};
  }
  [[nodiscard]] DeviceSpan<T> flat() const {
    assert(stride_ == rows_ || empty());
    return {data_, rows_ * cols_};
  }

 private:
  T* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t stride_ = 0;
};

// A choice of local rows or columns: those in `list`, or a run where it is empty.
struct Indices {
  std::int64_t first = 0;
  std::int64_t count = 0;
  DeviceSpan<const std::int32_t> list = {};

  [[nodiscard]] FOXGRID_HOST_DEVICE bool is_run() const { return list.empty(); }
};

}  // namespace foxgrid::detail
