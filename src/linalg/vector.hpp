#pragma once

#include <span>

#include "kernels/buffer.hpp"
#include "mpi/halo.hpp"

namespace foxgrid::detail {

// This rank's rows of a distributed vector, on the device, with a column for each load case. The
// rows are padded to whole leaves with zeros.
template <class T>
class Vector {
 public:
  Vector() = default;
  // All zeros. One that a matrix will multiply needs its margins.
  Vector(Runtime& runtime, Leaves leaves, std::int64_t columns, Margins margins = {})
      : runtime_(&runtime), leaves_(leaves) {
    const std::int64_t rows = leaves.padded_rows;
    const std::int64_t stride = margins.before + rows + margins.after;
    memory_ = zeroed<T>(runtime_->device(), stride * columns, runtime_->compute());
    view_ = {memory_.span().data() + margins.before, rows, columns, stride};
  }

  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] Leaves leaves() const { return leaves_; }
  [[nodiscard]] std::int64_t columns() const { return view_.cols(); }
  [[nodiscard]] MatrixView<T> view() const { return view_; }

  void clear(std::int64_t column) {
    const DeviceSpan<T> values = view_.column(column);
    runtime_->device().zero(values.data(), values.bytes(), runtime_->compute());
  }
  void copy_column(std::int64_t column, const Vector& from) {
    const DeviceSpan<T> values = view_.column(column);
    runtime_->device().copy_within(from.view_.column(column).data(), values.data(), values.bytes(),
                                   runtime_->compute());
  }
  // These copy a column's rows, without the padding, from and to the host.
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
  Leaves leaves_;
  Buffer<T> memory_;
  MatrixView<T> view_;
};

}  // namespace foxgrid::detail
