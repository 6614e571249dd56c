// A sparse matrix on a GPU: sliced ELL, in slices of 32 rows.
//
// A step of a slice is one entry of each of its rows, and its 32 values are consecutive. Rows that
// are shorter than the slice is wide are filled with zeros, which point at a column in use.
//
// In a matrix that is symmetric to the bit, the first steps of a slice with shared offsets can be
// mirrored: they have no values, but read those of the opposite step in earlier rows, which the L2
// cache still holds. Those rows lie in up to two slices, so two step numbers follow the offsets.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/buffer.hpp"
#include "kernels/sparse/sparse_kernels.hpp"

namespace foxgrid::detail::cuda {

inline constexpr int slice_rows = 32;
inline constexpr int index_unit_bytes = 64;

enum Indexing : unsigned {
  shared_offsets,  // a 32-bit offset for each step, which every row adds to its own number
  narrow_columns,  // 16 bits for each entry, from `base`
  wide_columns,    // 32 bits for each entry
};

struct alignas(16) Slice {
  std::uint32_t first_step;
  std::uint32_t first_index_unit;
  std::int32_t base;  // the lowest column; with shared offsets, the number of mirrored steps
  unsigned width : 28;
  unsigned indexing : 2;
  unsigned in_triples : 1;  // columns come in runs of three, and only the first is listed
};

struct alignas(16) IndexUnit {
  unsigned char bytes[index_unit_bytes];
};

template <class T>
struct SlicedMatrix final : DeviceMatrix {
  Buffer<Slice> slices;
  Buffer<T> values;
  Buffer<IndexUnit> indices;
  Buffer<std::int32_t> order;
  std::int64_t longest_row = 0;  // entries
  // Only if it is updatable: the rows as CSR, through which the host's values pass.
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> columns;
  Buffer<T> entries;

  [[nodiscard]] std::int64_t bytes() const override {
    return slices.span().bytes() + values.span().bytes() + indices.span().bytes();
  }
};

template <class T>
std::unique_ptr<DeviceMatrix> build_sliced(Device& device, const RowsOnDevice<T>& rows, T factor,
                                           Leaves leaves, std::span<const std::int32_t> order);

template <class T>
void set_sliced_values(SlicedMatrix<T>& a, DeviceSpan<const T> values, T factor, Stream& on);

}  // namespace foxgrid::detail::cuda
