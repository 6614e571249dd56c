#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/gemm_call.hpp"
#include "kernels/direct/pivoting.hpp"
#include "kernels/direct/substitution.hpp"

namespace foxgrid::detail::cuda {
namespace {

// The `Threads` of kernels/direct. A block has a thread for each row of a tile.
struct BlockThreads {
  template <class Body>
  __device__ void each(int first, int last, const Body& body) const {
    for (int i = first + static_cast<int>(threadIdx.x); i < last; i += front_tile) body(i);
  }
  template <class Body>
  __device__ void apart(int first, int last, const Body& body) const {
    each(first, last, body);
  }
  template <class Body>
  __device__ void one(const Body& body) const {
    if (threadIdx.x == 0) body();
  }
  __device__ void sync() const { __syncthreads(); }
};

template <class T>
using TileRoom = Items<T, front_tile>;

// The block's tile among this rank's below a panel's diagonal.
__device__ int own_row_tile(const FrontShape& shape, int tile) {
  return shape.rows.next_from(tile + 1) + static_cast<int>(blockIdx.x) * shape.rows.count;
}

int tiles_below(const FrontShape& shape, int tile) {
  return shape.rows.owned_before(shape.tiles()) - shape.rows.owned_before(tile + 1);
}

// A block for each column.
template <class T>
__global__ void __launch_bounds__(front_tile, 1)
    move_front_columns(const ColumnMove<T>* columns, const std::int32_t* from_rows,
                       const std::int32_t* to_rows, int count, bool adds) {
  const ColumnMove<T> column = columns[blockIdx.x];
  BlockThreads().each(column.first, count, [&](int i) {
    const T value = column.from[(from_rows != nullptr ? from_rows[i] : i) - column.from_top];
    T& target = column.to[(to_rows != nullptr ? to_rows[i] : i) - column.to_top];
    target = adds ? target + value : value;
  });
}

template <class T>
__global__ void __launch_bounds__(front_tile, 1)
    factor_diagonal_tile(PanelStep<T> step, Pivoting pivoting) {
  FOXGRID_SHARED(PivotChoice, choice);
  factor_tile(BlockThreads(), step, pivoting, choice);
}

template <class T>
__global__ void __launch_bounds__(front_tile, 1) solve_panel_tiles(PanelStep<T> step, int side) {
  const FrontShape& shape = step.front.shape;
  const FrontPanel<T> panel = step.front.panel(step.tile);
  const auto triangle = PanelTriangle<T>::of(step, side);
  const int row_tile = own_row_tile(shape, step.tile);
  const int rows = shape.width(row_tile);
  const int top = shape.rows_before(row_tile) - panel.top;
  const std::int64_t stride = rows;
  BlockThreads().each(0, rows, [&](int i) {
    T* w = step.scaled_tile(side, row_tile) + i;
    for (int j = 0; j < panel.width; ++j) {
      T sum = panel.column(side, triangle.from(j))[top + i];
      for (int k = 0; k < j; ++k) sum = std::fma(w[k * stride], -triangle(j, k), sum);
      w[j * stride] = sum;
    }
    for (int j = 0; j < panel.width; ++j) {
      const Pivot<T>& pivot = triangle.pivots[j];
      panel.column(side, j)[top + i] =
          std::fma(w[pivot.partner * stride], pivot.coupling, w[j * stride] * pivot.inverse);
    }
  });
}

template <class T>
__global__ void __launch_bounds__(front_tile, 1) move_front_rows(RowMove<T> move) {
  const auto i = static_cast<int>(blockIdx.x * front_tile + threadIdx.x);
  for (std::int64_t c = 0; c < move.to.cols() && i < move.count; ++c) move_row(move, i, c);
}

// A block for each subtree.
template <class T, bool Forward>
__global__ void __launch_bounds__(front_tile, 1)
    substitute_subtrees(Subtrees<T> all, MatrixView<T> vectors) {
  FOXGRID_SHARED(TileRoom<T>, room);
  Substitution<T, BlockThreads> steps({}, room.at);
  if constexpr (Forward) {
    steps.forward_subtree(all, all.ranges.data()[blockIdx.x], vectors);
  } else {
    steps.backward_subtree(all, all.ranges.data()[blockIdx.x], vectors);
  }
}

template <class T, bool Forward>
__global__ void __launch_bounds__(front_tile, 1) substitute_diagonal(PanelSolve<T> step) {
  FOXGRID_SHARED(TileRoom<T>, room);
  Substitution<T, BlockThreads> steps({}, room.at);
  if constexpr (Forward) {
    steps.forward_diagonal(step);
  } else {
    steps.backward_diagonal(step);
  }
}

// A block for each tile.
template <class T, bool Forward>
__global__ void __launch_bounds__(front_tile, 1) substitute_below(PanelSolve<T> step) {
  const FrontShape& shape = step.front.shape;
  const int row_tile = own_row_tile(shape, step.tile);
  Substitution<T, BlockThreads> steps({}, nullptr);
  if constexpr (Forward) {
    const int first = static_cast<int>(blockIdx.x) * front_tile;
    steps.forward_below(step, first, first + shape.width(row_tile));
  } else {
    steps.backward_below(step, row_tile);
  }
}

// A host's list, copied for the next kernel.
template <class V>
class StagedList {
 public:
  const V* stage(Device& device, std::span<const V> list, Stream& on) {
    if (list.empty()) return nullptr;
    if (std::ssize(list) > room_.size()) {
      on.synchronize();
      room_ = Buffer<V>(device, 2 * std::ssize(list));
    }
    upload(device, list, room_.span().subspan(0, std::ssize(list)), on);
    return room_.span().data();
  }

 private:
  Buffer<V> room_;
};

template <class T>
class CudaFrontKernels final : public FrontKernels<T> {
 public:
  explicit CudaFrontKernels(Device& device) : device_(device) {}

  void prepare(Stream& /*on*/) override {}

  void clear(T* values, std::int64_t count, Stream& on) override {
    device_.zero(values, count * std::int64_t{sizeof(T)}, on);
  }

  void move_entries(const EntryMove<T>& move, Stream& on) override {
    const ColumnMove<T>* columns = columns_.stage(device_, move.columns, on);
    const std::int32_t* from_rows = from_rows_.stage(device_, move.from_rows, on);
    const std::int32_t* to_rows = to_rows_.stage(device_, move.to_rows, on);
    launch(move_front_columns<T>, block_count(std::ssize(move.columns)), front_tile, on, columns,
           from_rows, to_rows, move.count, move.adds);
  }

  void factor_diagonal(const PanelStep<T>& step, Pivoting pivoting, Stream& on) override {
    launch(factor_diagonal_tile<T>, 1, front_tile, on, step, pivoting);
  }

  void solve_panel(const PanelStep<T>& step, Stream& on) override {
    const FrontShape& shape = step.front.shape;
    for (int side = 0; side < shape.sides; ++side)
      launch(solve_panel_tiles<T>, tiles_below(shape, step.tile), front_tile, on, step, side);
  }

  void update(const PanelStep<T>& step, FrontPanel<T> panel, Range tiles, Stream& on) override {
    const FrontShape& shape = step.front.shape;
    for (int tile = shape.cols.next_from(static_cast<int>(tiles.first)); tile < tiles.last;
         tile += shape.cols.count) {
      const FrontPanel<T> to = step.front.panel(tile);
      for (int side = 0; side < shape.sides; ++side) {
        device_.kernels<T>().dense->multiply(
            {.alpha = -1,
             .a = {panel.column(side, 0) + (to.top - panel.top), to.height, panel.width,
                   panel.height},
             .b = {step.scaled_tile(shape.sides - 1 - side, tile), to.width, panel.width, to.width},
             .beta = 1,
             .c = {to.column(side, 0), to.height, to.width, to.height},
             .op_b = Transposition::plain},
            on);
      }
    }
  }

  void move_rows(const RowMove<T>& move, Stream& on) override {
    launch(move_front_rows<T>, block_count(ceil_div(move.count, front_tile)), front_tile, on, move);
  }

  void forward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) override {
    launch(substitute_subtrees<T, true>, block_count(all.ranges.size()), front_tile, on, all,
           vectors);
  }
  void backward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) override {
    launch(substitute_subtrees<T, false>, block_count(all.ranges.size()), front_tile, on, all,
           vectors);
  }
  void forward_diagonal(const PanelSolve<T>& step, Stream& on) override {
    launch(substitute_diagonal<T, true>, 1, front_tile, on, step);
  }
  void forward_below(const PanelSolve<T>& step, Stream& on) override {
    launch(substitute_below<T, true>, tiles_below(step.front.shape, step.tile), front_tile, on,
           step);
  }
  void backward_below(const PanelSolve<T>& step, Stream& on) override {
    launch(substitute_below<T, false>, tiles_below(step.front.shape, step.tile), front_tile, on,
           step);
  }
  void backward_diagonal(const PanelSolve<T>& step, Stream& on) override {
    launch(substitute_diagonal<T, false>, 1, front_tile, on, step);
  }

 private:
  Device& device_;
  StagedList<ColumnMove<T>> columns_;
  StagedList<std::int32_t> from_rows_;
  StagedList<std::int32_t> to_rows_;
};

}  // namespace

template <class T>
std::unique_ptr<FrontKernels<T>> make_front_kernels(Device& device) {
  return std::make_unique<CudaFrontKernels<T>>(device);
}

template std::unique_ptr<FrontKernels<float>> make_front_kernels(Device&);
template std::unique_ptr<FrontKernels<double>> make_front_kernels(Device&);

}  // namespace foxgrid::detail::cuda
