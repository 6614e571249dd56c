// A block of a matrix in device memory, as dense, CSR or COO. Its indices count from zero.
#pragma once

#include <cstdint>

#include "kernels/buffer.hpp"

namespace foxgrid::detail {

// No position is repeated.
template <class T>
struct CsrBlock {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  Buffer<std::int32_t> starts;  // one more than the rows
  Buffer<std::int32_t> columns;
  Buffer<T> values;
};

// Sorted by row, and no position is repeated.
template <class T>
struct CooBlock {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  Buffer<std::int32_t> row_indices;
  Buffer<std::int32_t> columns;
  Buffer<T> values;
};

// Every back end gives the same result. Each call waits for it. Any size may be zero.
template <class T>
class Conversions {
 public:
  virtual ~Conversions() = default;

  // Keeps the entries that are not zero, by rising column. The block must have fewer than 2^31
  // positions, so cut a larger one into strips.
  CsrBlock<T> dense_to_csr(MatrixView<const T> dense, Stream& on) {
    constexpr std::string_view what = "positions in a block to convert";
    narrow<std::int32_t>(dense.rows() * dense.cols(), what);
    CsrBlock<T> csr{narrow<std::int32_t>(dense.rows(), what),
                    narrow<std::int32_t>(dense.cols(), what),
                    zeroed<std::int32_t>(device_, dense.rows() + 1, on),
                    {},
                    {}};
    if (!dense.empty()) compress(dense, csr, on);
    on.synchronize();
    return csr;
  }

  // Sets all of `dense`, which has the block's shape.
  void csr_to_dense(const CsrBlock<T>& csr, MatrixView<T> dense, Stream& on) {
    assert(dense.rows() == csr.rows && dense.cols() == csr.cols);
    if (csr.values.size() > 0) {
      expand(csr, dense, on);
    } else if (!dense.empty()) {
      for (std::int64_t j = 0; j < dense.cols(); ++j) {
        device_.zero(dense.column(j).data(), dense.column(j).bytes(), on);
      }
    }
    on.synchronize();
  }

  // Keeps the entries' order, and stored zeros.
  CooBlock<T> csr_to_coo(CsrBlock<T> csr, Stream& on) {
    Buffer<std::int32_t> row_indices(device_, csr.values.size());
    if (csr.values.size() > 0) list_rows(csr.starts.span(), row_indices.span(), on);
    on.synchronize();
    return {csr.rows, csr.cols, std::move(row_indices), std::move(csr.columns),
            std::move(csr.values)};
  }

 protected:
  explicit Conversions(Device& device) : device_(device) {}
  [[nodiscard]] Device& device() const { return device_; }

 private:
  // No argument of these is empty, and the starts to be found are zero.
  virtual void compress(MatrixView<const T> dense, CsrBlock<T>& csr, Stream& on) = 0;
  virtual void expand(const CsrBlock<T>& csr, MatrixView<T> dense, Stream& on) = 0;
  virtual void list_rows(DeviceSpan<const std::int32_t> starts,
                         DeviceSpan<std::int32_t> row_indices, Stream& on) = 0;

  Device& device_;
};

}  // namespace foxgrid::detail
