// Set-up's steps, with a thread for each item, and its sparse products, with a warp for each row.
#include <climits>

#include "kernels/buffer.hpp"
#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/setup/setup_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

constexpr int setup_threads = 128;

int setup_blocks(std::int64_t threads) { return block_count(ceil_div(threads, setup_threads)); }

__device__ __forceinline__ std::int64_t thread_in_grid() {
  return std::int64_t{blockIdx.x} * setup_threads + threadIdx.x;
}

template <class Step>
__global__ void __launch_bounds__(setup_threads, 1) run_setup_step(Step step, std::int64_t items) {
  if (thread_in_grid() < items) step(thread_in_grid());
}

// A merge goes through all of a left row's entries again and again, which a hub's cannot afford.
constexpr std::int64_t longest_merged_row = 2048;
constexpr std::int64_t marking_warps = 32;

// Merges the rows of the right factor that a row of the left one names. Each lane has some of them,
// with a cursor in each. A round takes the window of columns that starts at the lowest one left.
__global__ void __launch_bounds__(setup_threads, 1)
    merge_columns(ProductColumns product, std::int32_t* all_cursors) {
  constexpr int window = 64;
  const std::int64_t row = thread_in_grid() / warp_lanes;
  if (row >= product.rows) return;
  const BlockRow left = product.left.row(row);
  if (left.count > longest_merged_row) return;
  std::int32_t* cursors = all_cursors + product.left.starts[row];
  std::int32_t* list = product.lists + product.terms_before[row];
  std::int64_t count = 0;
  // The first window lies before all columns.
  for (std::int32_t lowest = product.numbers.first() - window; lowest != INT_MAX;) {
    unsigned long long found = 0;
    std::int32_t next = INT_MAX;
    for (std::int64_t e = lane(); e < left.count; e += warp_lanes) {
      const BlockRow right = product.right.row(left.columns[e]);
      std::int32_t at = cursors[e];
      for (; at < right.count && right.columns[at] < std::int64_t{lowest} + window; ++at)
        found |= 1ULL << (right.columns[at] - lowest);
      if (at < right.count) next = lesser(next, right.columns[at]);
      cursors[e] = at;
    }
    for (int flip = warp_lanes / 2; flip > 0; flip /= 2) {
      found |= __shfl_xor_sync(all_lanes, found, flip);
      next = lesser(next, __shfl_xor_sync(all_lanes, next, flip));
    }
    for (; found != 0; found &= found - 1, ++count) {
      if (lane() == 0) list[count] = lowest + __ffsll(static_cast<long long>(found)) - 1;
    }
    lowest = next;
  }
  if (lane() != 0) return;
  product.firsts[row] = product.terms_before[row];
  product.counts[row] = count;
}

// For the rows that are too long to merge. A warp has a mark for every column, and leaves them
// clear.
__global__ void __launch_bounds__(setup_threads, 1)
    mark_columns(ProductColumns product, std::uint8_t* all_marks) {
  const std::int64_t warp = thread_in_grid() / warp_lanes;
  const std::int64_t first = product.numbers.first();
  const std::int64_t end = product.numbers.end();
  std::uint8_t* marks = all_marks + warp * (end - first) - first;
  for (std::int64_t row = warp; row < product.rows; row += marking_warps) {
    const BlockRow left = product.left.row(row);
    if (left.count <= longest_merged_row) continue;
    __syncwarp();
    for (std::int64_t e = lane(); e < left.count; e += warp_lanes) {
      const BlockRow right = product.right.row(left.columns[e]);
      for (std::int64_t f = 0; f < right.count; ++f) marks[right.columns[f]] = 1;
    }
    __syncwarp();
    std::int32_t* list = product.lists + product.terms_before[row];
    std::int64_t count = 0;
    for (std::int64_t column = first + lane(); column - lane() < end; column += warp_lanes) {
      const bool is_marked = column < end && marks[column] != 0;
      const unsigned marked = __ballot_sync(all_lanes, is_marked);
      if (is_marked) {
        list[count + __popc(marked & ((1U << lane()) - 1))] = static_cast<std::int32_t>(column);
        marks[column] = 0;
      }
      count += __popc(marked);
    }
    if (lane() != 0) continue;
    product.firsts[row] = product.terms_before[row];
    product.counts[row] = count;
  }
}

// The entries of the left row take their turns, which gives every sum its order. The lanes share
// the values of the right row that each names.
__global__ void __launch_bounds__(setup_threads, 1)
    sum_product(std::int64_t rows, BlockRows left, RowsWithGhosts right, BlockRows pattern,
                double* values) {
  const std::int64_t row = thread_in_grid() / warp_lanes;
  if (row >= rows) return;
  const std::int64_t width = right.own.width;
  const std::int64_t size = left.height * width;
  const std::int32_t* columns = pattern.columns + pattern.starts[row];
  const std::int64_t count = pattern.starts[row + 1] - pattern.starts[row];
  double* sums = values + pattern.starts[row] * size;
  for (std::int64_t v = lane(); v < count * size; v += warp_lanes) sums[v] = 0;
  for (std::int64_t e = left.starts[row]; e < left.starts[row + 1]; ++e) {
    __syncwarp();
    const BlockRow named = right.row(left.columns[e]);
    for (std::int64_t v = lane(); v < named.count * size; v += warp_lanes) {
      const std::int64_t f = v / size;
      const double* factors = left.block(e) + v % size / width * left.width;
      const double* others = named.values + f * left.width * width + v % width;
      double* sum = sums + first_not_below(named.columns[f], columns, count) * size + v % size;
      double total = *sum;
      for (std::int64_t k = 0; k < left.width; ++k) total += factors[k] * others[k * width];
      *sum = total;
    }
  }
}

class CudaSetupKernels final : public SetupKernels {
 public:
  explicit CudaSetupKernels(Device& device) : device_(device) {}

  void run(const SetupStep& step, std::int64_t items, std::int64_t /*bytes*/, Stream& on) override {
    std::visit(
        [&]<class Step>(const Step& given) {
          launch(run_setup_step<Step>, setup_blocks(items), setup_threads, on, given, items);
        },
        step);
    on.synchronize();
  }

  void list_columns(const ProductColumns& product, Stream& on) override {
    Buffer<std::int32_t> cursors = zeroed<std::int32_t>(device_, product.left_entries, on);
    launch(merge_columns, setup_blocks(product.rows * warp_lanes), setup_threads, on, product,
           cursors.span().data());
    const std::int64_t columns = std::int64_t{product.numbers.end()} - product.numbers.first();
    Buffer<std::uint8_t> marks = zeroed<std::uint8_t>(device_, marking_warps * columns, on);
    launch(mark_columns, setup_blocks(marking_warps * warp_lanes), setup_threads, on, product,
           marks.span().data());
    on.synchronize();
  }

  void multiply(const TripleProduct& product, Stream& on) override {
    const BlockRows& r = product.r;
    Buffer<double> values(device_, product.ra_entries * r.height * r.width);
    const BlockRows ra{product.ra.starts, product.ra.columns, values.span().data(), r.height,
                       r.width};
    const int blocks = setup_blocks(product.rows * warp_lanes);
    launch(sum_product, blocks, setup_threads, on, product.rows, r, product.a, ra,
           values.span().data());
    launch(sum_product, blocks, setup_threads, on, product.rows, ra, product.p, product.rap,
           product.values);
    on.synchronize();
  }

 private:
  Device& device_;
};

}  // namespace

std::unique_ptr<SetupKernels> make_setup_kernels(Device& device) {
  return std::make_unique<CudaSetupKernels>(device);
}

}  // namespace foxgrid::detail::cuda
