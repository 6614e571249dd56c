// Builds the layout on the device. A warp plans each slice, our scan turns the slices' sizes into
// places, our partition sorts them into two lists by kind, and a warp fills each.
#include <algorithm>
#include <climits>
#include <vector>

#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/cuda/solver/sliced_layout.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/setup/device_lists.hpp"

namespace foxgrid::detail::cuda {
namespace {

constexpr int slices_in_block = 4;
constexpr int layout_threads = slices_in_block * warp_lanes;

template <class T>
struct Building {
  // The rows, as CSR.
  int rows;
  const std::int64_t* starts;
  const std::int32_t* columns;
  const T* entries;
  T factor;

  Slice* slices;
  std::int32_t* leaders;   // of each slice, the row that has all of its offsets, or else -1
  std::int32_t* mirrored;  // steps
  std::int64_t* steps;     // each slice's number, and after the scan those before it
  std::int64_t* index_units;
  T* values;
  IndexUnit* indices;

  // The entries of a row, which may be one of padding.
  [[nodiscard]] __device__ __forceinline__ Range entries_of(int row) const {
    return row < rows ? Range{starts[row], starts[row + 1]} : Range{0, 0};
  }

  // Completes a slice with its places.
  __device__ __forceinline__ Slice place(int number) const {
    Slice slice = slices[number];
    slice.first_step = static_cast<std::uint32_t>(steps[number]);
    slice.first_index_unit = static_cast<std::uint32_t>(index_units[number]);
    __syncwarp();
    if (lane() == 0) slices[number] = slice;
    return slice;
  }

  // Among the offsets of the slice that has `row`, or -1.
  [[nodiscard]] __device__ __forceinline__ int step_of(int row, int offset) const {
    const int leader = row >= 0 ? leaders[row / slice_rows] : -1;
    if (leader < 0) return -1;
    const Range all = entries_of(leader);
    for (std::int64_t e = all.last - 1; e >= all.first && columns[e] - leader >= offset; --e) {
      if (columns[e] - leader == offset) return static_cast<int>(e - all.first);
    }
    return -1;
  }

  [[nodiscard]] __device__ __forceinline__ T& value(const Slice& slice, int step) const {
    return values[(std::int64_t{slice.first_step} + step) * slice_rows + lane()];
  }
};

__device__ __forceinline__ int warp_number() {
  return static_cast<int>(blockIdx.x * slices_in_block + threadIdx.x / warp_lanes);
}

__device__ __forceinline__ int warp_max(int value) {
  for (int flip = warp_lanes / 2; flip > 0; flip /= 2) {
    const int other = __shfl_xor_sync(all_lanes, value, flip);
    value = other > value ? other : value;
  }
  return value;
}

__device__ __forceinline__ std::int64_t shared_index_units(std::int64_t width, int mirrored) {
  return (4 * (width + std::int64_t{2} * mirrored) + index_unit_bytes - 1) / index_unit_bytes;
}

template <class T>
__device__ __forceinline__ bool has_only_offsets_of(const Building<T>& a, int row, int leader) {
  const Range own = a.entries_of(row);
  const Range all = a.entries_of(leader);
  std::int64_t e = own.first;
  for (std::int64_t f = all.first; f < all.last && e < own.last; ++f) {
    if (a.columns[e] - row == a.columns[f] - leader) ++e;
  }
  return e == own.last;
}

template <class T>
__device__ __forceinline__ bool comes_in_triples(const Building<T>& a, Range own) {
  if ((own.last - own.first) % 3 != 0) return false;
  for (std::int64_t e = own.first; e < own.last; e += 3) {
    if (a.columns[e + 2] != a.columns[e] + 2) return false;
  }
  return true;
}

template <class T>
__global__ void __launch_bounds__(layout_threads)
    plan_slices(Building<T> a, int count, std::int32_t* numbers, std::uint8_t* is_shared,
                unsigned long long* longest_row) {
  const int number = warp_number();
  if (number >= count) return;
  const int row = number * slice_rows + lane();
  const Range own = a.entries_of(row);
  const auto length = static_cast<int>(own.last - own.first);
  const int width = warp_max(length);
  const int leader =
      row - lane() + __ffs(static_cast<int>(__ballot_sync(all_lanes, length == width))) - 1;

  Slice slice{0, 0, 0, static_cast<unsigned>(width), shared_offsets, 0};
  std::int64_t units = shared_index_units(width, 0);
  if (!__all_sync(all_lanes, has_only_offsets_of(a, row, leader))) {
    slice.base = -warp_max(length > 0 ? -a.columns[own.first] : INT_MIN);
    const int highest = warp_max(length > 0 ? a.columns[own.last - 1] : INT_MIN);
    slice.indexing = highest - slice.base <= UINT16_MAX ? narrow_columns : wide_columns;
    slice.in_triples = __all_sync(all_lanes, comes_in_triples(a, own)) != 0;
    units = std::int64_t{slice.in_triples ? width / 3 : width} *
            (slice.indexing == wide_columns ? 2 : 1);
  }
  if (lane() != 0) return;
  if (static_cast<unsigned>(width) > *longest_row) atomicMax(longest_row, 0ULL + width);
  a.slices[number] = slice;
  a.steps[number] = width;
  a.index_units[number] = units;
  numbers[number] = number;
  is_shared[number] = slice.indexing == shared_offsets;
  a.leaders[number] = slice.indexing == shared_offsets ? leader : -1;
  a.mirrored[number] = 0;
}

// A lane tries each of a slice's first steps.
template <class T>
__global__ void __launch_bounds__(layout_threads) plan_mirrors(Building<T> a, int count) {
  const int number = warp_number();
  if (number >= count || a.leaders[number] < 0) return;
  const int leader = a.leaders[number];
  const Range all = a.entries_of(leader);
  const std::int64_t width = all.last - all.first;
  const int offset = lane() < width ? a.columns[all.first + lane()] - leader : 0;
  const int source = number * slice_rows + offset;
  const bool has_mirror = offset < 0 && a.step_of(source, -offset) >= 0 &&
                          a.step_of(source + slice_rows - 1, -offset) >= 0;
  const int first_without = __ffs(static_cast<int>(__ballot_sync(all_lanes, !has_mirror)));
  if (lane() != 0) return;
  const int mirrored = first_without > 0 ? first_without - 1 : warp_lanes;
  a.slices[number].base = a.mirrored[number] = mirrored;
  a.steps[number] = width - mirrored;
  a.index_units[number] = shared_index_units(width, mirrored);
}

template <class T>
__global__ void __launch_bounds__(layout_threads)
    fill_shared(Building<T> a, const std::int32_t* numbers, int count) {
  if (warp_number() >= count) return;
  const int number = numbers[warp_number()];
  const Slice slice = a.place(number);
  const int row = number * slice_rows + lane();
  const Range own = a.entries_of(row);
  const int leader = a.leaders[number];
  const std::int32_t* leaders_columns = a.columns + a.entries_of(leader).first;
  const int mirrored = a.mirrored[number];
  auto* offsets = reinterpret_cast<std::int32_t*>(a.indices + slice.first_index_unit);
  auto* sources = reinterpret_cast<std::uint32_t*>(offsets + slice.width);
  std::int64_t e = own.first;
  for (int step = 0; step < static_cast<int>(slice.width); ++step) {
    const int offset = leaders_columns[step] - leader;
    const bool has_it = e < own.last && a.columns[e] - row == offset;
    if (step >= mirrored) {
      a.value(slice, step - mirrored) = has_it ? a.factor * a.entries[e] : T{0};
    } else if (lane() == 0 || lane() == slice_rows - 1) {
      const int source = (row + offset) / slice_rows;
      sources[2 * step + (lane() == 0 ? 0 : 1)] = static_cast<std::uint32_t>(
          a.steps[source] + a.step_of(row + offset, -offset) - a.mirrored[source]);
    }
    e += has_it ? 1 : 0;
    if (lane() == 0) offsets[step] = offset;
  }
}

template <class T>
__global__ void __launch_bounds__(layout_threads)
    fill_listed(Building<T> a, const std::int32_t* numbers, int count) {
  if (warp_number() >= count) return;
  const int number = numbers[warp_number()];
  const Slice slice = a.place(number);
  const Range own = a.entries_of(number * slice_rows + lane());
  IndexUnit* indices = a.indices + slice.first_index_unit;
  const int run = slice.in_triples ? 3 : 1;
  for (int step = 0; step < static_cast<int>(slice.width); ++step) {
    const std::int64_t e = own.first + step;
    a.value(slice, step) = e < own.last ? a.factor * a.entries[e] : T{0};
    if (step % run != 0) continue;
    const int from_base = e < own.last ? a.columns[e] - slice.base : 0;
    const std::int64_t place = std::int64_t{step / run} * slice_rows + lane();
    if (slice.indexing == narrow_columns) {
      reinterpret_cast<std::uint16_t*>(indices)[place] = static_cast<std::uint16_t>(from_base);
    } else {
      reinterpret_cast<std::int32_t*>(indices)[place] = from_base;
    }
  }
}

// For slices that have their places and indices already.
template <class T>
__global__ void __launch_bounds__(layout_threads) refill_slices(Building<T> a, int count) {
  const int number = warp_number();
  if (number >= count) return;
  const Slice slice = a.slices[number];
  const int row = number * slice_rows + lane();
  const Range own = a.entries_of(row);
  const bool is_shared = slice.indexing == shared_offsets;
  const int mirrored = is_shared ? slice.base : 0;
  const auto* offsets = reinterpret_cast<const std::int32_t*>(a.indices + slice.first_index_unit);
  std::int64_t e = own.first;
  for (int step = 0; step < static_cast<int>(slice.width) && e < own.last; ++step) {
    if (is_shared && a.columns[e] - row != offsets[step]) continue;
    if (step >= mirrored) a.value(slice, step - mirrored) = a.factor * a.entries[e];
    ++e;
  }
}

int layout_blocks(std::int64_t slices) { return block_count(ceil_div(slices, slices_in_block)); }

template <class T>
Buffer<T> copy_of(Device& device, DeviceSpan<const T> items, Stream& on) {
  Buffer<T> copy(device, items.size());
  device.copy_within(items.data(), copy.span().data(), items.bytes(), on);
  return copy;
}

// Returns how many items are flagged.
std::int64_t split_by_flags(Device& device, DeviceSpan<std::int32_t> items,
                            DeviceSpan<std::uint8_t> flags, std::int32_t* flagged,
                            std::int32_t* others, Stream& on) {
  const auto count = static_cast<std::int32_t>(items.size());
  const auto kernel =
      device.builtin_partition(ItemType::i32, {BuiltinRule::Kind::partition_flagged});
  Buffer<PartitionCarry> carry = zeroed<PartitionCarry>(device, 1, on);
  Buffer<std::byte> scratch(device, kernel->scratch_bytes(count));
  kernel->partition({items.data(),
                     flags.data(),
                     {flagged, others},
                     count,
                     carry.span().data(),
                     scratch.span().data()},
                    on);
  return downloaded(device, carry.span(), on)[0].counts[0];
}

}  // namespace

template <class T>
std::unique_ptr<DeviceMatrix> build_sliced(Device& device, const RowsOnDevice<T>& rows, T factor,
                                           Leaves leaves, std::span<const std::int32_t> order) {
  auto matrix = std::make_unique<SlicedMatrix<T>>();
  const auto count = static_cast<int>(leaves.padded_rows / slice_rows);
  if (count == 0) return matrix;

  const std::unique_ptr<Stream> stream = device.make_stream();
  Stream& on = *stream;
  const DeviceLists lists(device, on, false);
  matrix->order = Buffer<std::int32_t>(device, std::ssize(order));
  upload(device, order, matrix->order.span(), on);
  matrix->slices = Buffer<Slice>(device, count);
  const auto steps = lists.make<std::int64_t>(count + 1);
  const auto index_units = lists.make<std::int64_t>(count + 1);
  const auto longest = lists.zeros<unsigned long long>(1);
  Buffer<std::int32_t> numbers(device, count);
  Buffer<std::int32_t> leaders(device, count);
  Buffer<std::int32_t> mirrored(device, count);
  Buffer<std::uint8_t> is_shared(device, count);
  Building<T> a{static_cast<int>(rows.starts.size() - 1),
                rows.starts.data(),
                rows.columns.data(),
                rows.values.data(),
                factor,
                matrix->slices.span().data(),
                leaders.span().data(),
                mirrored.span().data(),
                steps.data(),
                index_units.data(),
                nullptr,
                nullptr};
  launch(plan_slices<T>, layout_blocks(count), layout_threads, on, a, count, numbers.span().data(),
         is_shared.span().data(), longest.data());
  constexpr std::int64_t widest = (1 << 28) - 1;
  matrix->longest_row = static_cast<std::int64_t>(lists.read(longest));
  if (matrix->longest_row > widest)
    throw bad_input("a row has more than {} entries, which is the limit on a GPU", widest);
  if (rows.symmetric && tuning(device).mirrors) {
    launch(plan_mirrors<T>, layout_blocks(count), layout_threads, on, a, count);
  }

  const auto total_of = [&](const SharedList<std::int64_t>& counts) -> std::int64_t {
    return narrow<std::uint32_t>(lists.counts_to_starts(counts), "steps of 32 entries on one rank");
  };
  matrix->values = Buffer<T>(device, total_of(steps) * slice_rows);
  matrix->indices = Buffer<IndexUnit>(device, total_of(index_units));
  a.values = matrix->values.span().data();
  a.indices = matrix->indices.span().data();
  Buffer<std::int32_t> by_kind(device, std::int64_t{2} * count);
  std::int32_t* shared = by_kind.span().data();
  std::int32_t* listed = shared + count;
  const auto sharing = static_cast<int>(
      split_by_flags(device, numbers.span(), is_shared.span(), shared, listed, on));
  launch(fill_shared<T>, layout_blocks(sharing), layout_threads, on, a, shared, sharing);
  launch(fill_listed<T>, layout_blocks(count - sharing), layout_threads, on, a, listed,
         count - sharing);
  if (rows.updatable) {
    matrix->starts = copy_of(device, rows.starts, on);
    matrix->columns = copy_of(device, rows.columns, on);
    matrix->entries = Buffer<T>(device, rows.values.size());
  }
  on.synchronize();
  return matrix;
}

template <class T>
void set_sliced_values(SlicedMatrix<T>& a, DeviceSpan<const T> values, T factor, Stream& on) {
  const auto count = static_cast<int>(a.slices.size());
  if (count == 0) return;
  Building<T> building{};
  building.rows = static_cast<int>(a.starts.size() - 1);
  building.starts = a.starts.span().data();
  building.columns = a.columns.span().data();
  building.entries = values.data();
  building.factor = factor;
  building.slices = a.slices.span().data();
  building.values = a.values.span().data();
  building.indices = a.indices.span().data();
  launch(refill_slices<T>, layout_blocks(count), layout_threads, on, building, count);
}

template void set_sliced_values(SlicedMatrix<float>&, DeviceSpan<const float>, float, Stream&);
template void set_sliced_values(SlicedMatrix<double>&, DeviceSpan<const double>, double, Stream&);
template std::unique_ptr<DeviceMatrix> build_sliced(Device&, const RowsOnDevice<float>&, float,
                                                    Leaves, std::span<const std::int32_t>);
template std::unique_ptr<DeviceMatrix> build_sliced(Device&, const RowsOnDevice<double>&, double,
                                                    Leaves, std::span<const std::int32_t>);

}  // namespace foxgrid::detail::cuda
