// Reads the layout of sliced_layout.hpp. Each way to store a step has a class of its own, so that
// a loop over steps has no branch in it, and keeps only its own kind of index in registers.
//
// A class serves the rows of one thread. index() loads where a step's entries are, and values()
// and gather() then load the entries and the parts of x that they multiply. `batch` is the
// number of steps that fit in a thread's registers.
#pragma once

#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/cuda/solver/sliced_layout.hpp"

namespace foxgrid::detail::cuda {

template <class T>
struct SlicedView {
  const Slice* slices;
  const T* values;
  const IndexUnit* indices;
};

template <class Value>
__device__ __forceinline__ Value load_constant(const Value* from) {
  return load_aligned<Value, CacheHint::read_only>(from);
}

// From an address that need not be aligned to a word.
template <class T>
__device__ __forceinline__ Pack<T> load_consecutive(const T* from) {
  Pack<T> items;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) items.at[i] = load_constant(from + i);
  return items;
}

// Steps with shared offsets, and with values of their own.
template <class T>
struct OffsetSteps {
  using Index = std::int32_t;
  static constexpr int batch = 4;

  int count;
  const T* own_values;
  const std::int32_t* offsets;
  const T* own_x;
  bool has_mirrors;  // then a value is read again soon

  [[nodiscard]] __device__ __forceinline__ Index index(int step) const {
    return load_constant(offsets + step);
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> values(int step, Index /*offset*/) const {
    const T* from = own_values + std::int64_t{step} * slice_rows;
    if (has_mirrors) return load_aligned<Pack<T>, CacheHint::read_only>(from);
    return load_aligned<Pack<T>, CacheHint::streaming>(from);
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> gather(Index offset) const {
    return load_consecutive(own_x + offset);
  }
};

// Steps with shared offsets, whose values lie in one or two earlier slices.
template <class T>
struct MirroredSteps {
  struct Index {
    std::int32_t offset;
    std::uint32_t first_source;
    std::uint32_t second_source;
  };
  static constexpr int batch = 3;

  int count;
  const T* all_values;
  const std::int32_t* offsets;
  const std::uint32_t* sources;
  const T* own_x;
  unsigned in_slice;

  [[nodiscard]] __device__ __forceinline__ Index index(int step) const {
    const std::uint32_t* pair = sources + std::int64_t{2} * step;
    return {load_constant(offsets + step), load_constant(pair), load_constant(pair + 1)};
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> values(int /*step*/, const Index& index) const {
    Pack<T> entries;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      const unsigned place = in_slice + i + static_cast<unsigned>(index.offset) % slice_rows;
      const std::uint32_t source = place < slice_rows ? index.first_source : index.second_source;
      entries.at[i] =
          load_constant(all_values + std::int64_t{source} * slice_rows + place % slice_rows);
    }
    return entries;
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> gather(const Index& index) const {
    return load_consecutive(own_x + index.offset);
  }
};

// Steps with a column for each entry, or for each run of three.
template <class T, class Column>
struct ListedSteps {
  using Columns = Items<Column, per_word<T>>;
  // Taking the columns apart would wait for their load, before the next step's could start.
  using PackedColumns = Word<int{sizeof(Columns)}>;
  struct Index {
    PackedColumns columns;
    int in_run;
  };
  static constexpr int batch = 3;

  int count;
  const T* own_values;
  const Column* own_columns;
  const T* x_from_base;
  bool in_triples;

  [[nodiscard]] __device__ __forceinline__ Index index(int step) const {
    const int run = in_triples ? step / 3 : step;
    return {load_aligned<PackedColumns, CacheHint::read_only>(own_columns +
                                                              std::int64_t{run} * slice_rows),
            in_triples ? step % 3 : 0};
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> values(int step, const Index& /*index*/) const {
    return load_aligned<Pack<T>, CacheHint::streaming>(own_values +
                                                       std::int64_t{step} * slice_rows);
  }
  [[nodiscard]] __device__ __forceinline__ Pack<T> gather(const Index& index) const {
    const auto columns = bits_as<Columns>(index.columns);
    Pack<T> xs;
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      xs.at[i] = load_constant(x_from_base + (columns.at[i] + index.in_run));
    }
    return xs;
  }
};

// Calls body(steps) for each kind of step that the rows from `row` have, in column order.
template <class T, class Body>
__device__ __forceinline__ void visit_steps(const SlicedView<T>& a, int row, const T* x,
                                            const Body& body) {
  const unsigned in_slice = static_cast<unsigned>(row) % slice_rows;
  const Slice slice = load_constant(a.slices + static_cast<unsigned>(row) / slice_rows);
  const auto width = static_cast<int>(slice.width);
  const T* values = a.values + std::int64_t{slice.first_step} * slice_rows + in_slice;
  const IndexUnit* indices = a.indices + slice.first_index_unit;
  const auto* words = reinterpret_cast<const std::int32_t*>(indices);
  if (slice.indexing == shared_offsets) {
    const int mirrored = slice.base;
    const auto* sources = reinterpret_cast<const std::uint32_t*>(words + width);
    body(MirroredSteps<T>{mirrored, a.values, words, sources, x + row, in_slice});
    body(OffsetSteps<T>{width - mirrored, values, words + mirrored, x + row, mirrored > 0});
  } else if (slice.indexing == narrow_columns) {
    const auto* columns = reinterpret_cast<const std::uint16_t*>(indices);
    body(ListedSteps<T, std::uint16_t>{width, values, columns + in_slice, x + slice.base,
                                       slice.in_triples != 0});
  } else {
    body(ListedSteps<T, std::int32_t>{width, values, words + in_slice, x + slice.base,
                                      slice.in_triples != 0});
  }
}

// Steps whose loads are all in flight before the first is waited for. Past the last step there are
// zeros, which change no sum.
template <class T, int Size>
struct StepBatch {
  Pack<T> values[Size] = {};
  Pack<T> xs[Size] = {};

  // Loads the steps first, first + stride, and so on.
  template <class Steps>
  __device__ __forceinline__ StepBatch(const Steps& steps, int first, int stride) {
    typename Steps::Index indices[Size] = {};
    const auto each_step = [&](const auto& load) {
      FOXGRID_UNROLL
      for (int b = 0; b < Size; ++b) {
        if (first + b * stride < steps.count) load(b, first + b * stride);
      }
    };
    each_step([&](int b, int step) { indices[b] = steps.index(step); });
    each_step([&](int b, int step) { values[b] = steps.values(step, indices[b]); });
    each_step([&](int b, int /*step*/) { xs[b] = steps.gather(indices[b]); });
  }
};

}  // namespace foxgrid::detail::cuda
