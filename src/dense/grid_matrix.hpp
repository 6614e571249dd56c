// A dense matrix on the process grid.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/block_cyclic.hpp"
#include "kernels/buffer.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// An empty range may lie outside the matrix.
template <class T>
MatrixView<T> submatrix(MatrixView<T> matrix, Range rows, Range cols) {
  if (rows.empty() || cols.empty()) return {nullptr, rows.size(), cols.size(), rows.size()};
  return matrix.columns(cols.first, cols.size()).row_range(rows.first, rows.size());
}

// A borrowed matrix: its layout, and this rank's part.
template <class T>
struct GridView {
  BlockCyclic layout;
  MatrixView<T> local;

  // The ranges are global.
  [[nodiscard]] GridView sub(Range rows, Range cols) const {
    return {layout.sub(rows, cols),
            submatrix(local, layout.rows.local(rows), layout.cols.local(cols))};
  }
};

template <class T>
class GridMatrix {
 public:
  // Collective. All zeros.
  GridMatrix(Runtime& runtime, const BlockCyclic& layout) : layout_(layout) {
    const std::int64_t rows = layout.rows.count();
    const std::int64_t cols = layout.cols.count();
    runtime.require_device_memory(
        static_cast<double>(rows) * static_cast<double>(cols) * sizeof(T),
        fmt::format("a dense {} x {} matrix", layout.rows.size, layout.cols.size));
    agree(runtime.comm(), [&] {
      runtime.device().kernels<T>();  // made on first use, which can fail
      narrow<std::int32_t>(std::max(rows, cols), "rows or columns on one rank");
      values_ = zeroed<T>(runtime.device(), rows * cols, runtime.compute());
    });
  }

  [[nodiscard]] const BlockCyclic& layout() const { return layout_; }
  [[nodiscard]] GridView<T> view() {
    return {layout_, {values_.span(), layout_.rows.count(), layout_.cols.count()}};
  }
  [[nodiscard]] GridView<const T> read() const {
    return {layout_, {values_.span(), layout_.rows.count(), layout_.cols.count()}};
  }

 private:
  BlockCyclic layout_;
  Buffer<T> values_;
};

// One block for each rank, on a grid with `grid_rows` rows.
inline BlockCyclic checkerboard(const Communicator& comm, int grid_rows, std::int64_t rows,
                                std::int64_t cols) {
  const int grid_cols = comm.size() / grid_rows;
  return {Axis::checkerboard(rows, grid_rows, comm.rank() / grid_cols),
          Axis::checkerboard(cols, grid_cols, comm.rank() % grid_cols)};
}

// Host copies of a matrix's columns, in rising order. Each copy waits for the device, so a GPU's
// come many at a time where they lie without gaps.
template <class T>
class ColumnReader {
 public:
  ColumnReader(Runtime& runtime, MatrixView<const T> local) : runtime_(runtime), local_(local) {}

  // Valid until the next call.
  std::span<const T> operator[](std::int64_t j) {
    if (!held_.contains(j)) {
      constexpr std::int64_t batch_values = 1 << 20;
      const bool batches = !runtime_.device_is_host() && local_.stride() == local_.rows();
      held_ = {j,
               std::min(local_.cols(), j + (batches ? ceil_div(batch_values, local_.rows()) : 1))};
      values_.resize(held_.size() * local_.rows());
      const DeviceSpan<const T> from(local_.column(j).data(), std::ssize(values_));
      download(runtime_.device(), from, std::span(values_), runtime_.compute());
    }
    return std::span(values_).subspan((j - held_.first) * local_.rows(), local_.rows());
  }

 private:
  Runtime& runtime_;
  MatrixView<const T> local_;
  Range held_;
  std::vector<T> values_;
};

// Calls body(j, values) with a host copy of each local column.
template <class T, class Body>
void for_each_column(Runtime& runtime, MatrixView<const T> local, const Body& body) {
  if (local.empty()) return;
  ColumnReader<T> columns(runtime, local);
  for (std::int64_t j = 0; j < local.cols(); ++j) body(j, columns[j]);
}

}  // namespace foxgrid::detail
