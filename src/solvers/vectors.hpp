#pragma once

#include <span>

#include "kernels/buffer.hpp"
#include "mpi/halo.hpp"

namespace foxgrid::detail {

// Vectors side by side on the device, with the rows of some leaves. Their padding is zero.
template <class T>
class Vectors {
 public:
  Vectors() = default;
  // All zeros. Those that a matrix will multiply need its margins.
  Vectors(Runtime& runtime, Leaves leaves, std::int64_t columns, Margins margins = {})
      : runtime_(&runtime) {
    const std::int64_t rows = leaves.padded_rows;
    const std::int64_t stride = margins.before + rows + margins.after;
    memory_ = zeroed<T>(runtime_->device(), stride * columns, runtime_->compute());
    view_ = {memory_.span().data() + margins.before, rows, columns, stride};
  }

  [[nodiscard]] MatrixView<T> view() const { return view_; }

  // With the padding and the margins.
  void clear() {
    runtime_->device().zero(memory_.span().data(), memory_.span().bytes(), runtime_->compute());
  }
  void clear(std::int64_t column) {
    const DeviceSpan<T> values = view_.column(column);
    runtime_->device().zero(values.data(), values.bytes(), runtime_->compute());
  }
  // These copy a column's rows without the padding.
  void set(std::int64_t column, std::span<const T> values) {
    upload(runtime_->device(), values, unpadded(column, values.size()), runtime_->compute());
  }
  void get(std::int64_t column, std::span<T> values) const {
    download(runtime_->device(), unpadded(column, values.size()), values, runtime_->compute());
  }

 private:
  [[nodiscard]] DeviceSpan<T> unpadded(std::int64_t column, std::size_t rows) const {
    return view_.column(column).subspan(0, static_cast<std::int64_t>(rows));
  }

  Runtime* runtime_ = nullptr;
  Buffer<T> memory_;
  MatrixView<T> view_;
};

}  // namespace foxgrid::detail
