#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/buffer.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/direct/substitution.hpp"

namespace foxgrid::detail {
namespace cpu {
namespace {

template <class T>
class CpuFrontKernels final : public FrontKernels<T> {
 public:
  CpuFrontKernels(Device& device, const Team& team, const LeafKernels<T>& leaf)
      : device_(device), team_(team), leaf_(leaf), loops_(leaf.fronts) {}

  void prepare(Stream& /*on*/) override {
    if (packed_.size() == 0) packed_ = Buffer<T>(device_, team_.threads() * packed_values);
  }

  void share(std::int64_t count,
             const std::function<void(std::int64_t, int, FrontKernels<T>&)>& work) {
    const Team alone(1);
    std::atomic<std::int64_t> next = 0;
    team_.run(count * Team::bytes_per_thread, [&](int thread, int /*threads*/) {
      CpuFrontKernels own(device_, alone, leaf_);
      for (std::int64_t item = next++; item < count; item = next++) work(item, thread, own);
    });
  }

  [[nodiscard]] const FrontLoops<T>& loops() const { return loops_; }

  void clear(T* values, std::int64_t count, Stream& on) override {
    on.synchronize();
    team_.share(count, bytes(count),
                [&](Range own) { std::fill_n(values + own.first, own.size(), 0); });
  }

  void move_entries(const EntryMove<T>& move, Stream& on) override {
    constexpr std::int64_t batch = 32;
    const std::int64_t columns = std::ssize(move.columns);
    deal(ceil_div(columns, batch), columns * move.count / 2, on, [&](std::int64_t i, int) {
      loops_.move_columns(move, overlap({i * batch, (i + 1) * batch}, {0, columns}));
    });
  }

  void factor_diagonal(const PanelStep<T>& step, Pivoting pivoting, Stream& on) override {
    on.synchronize();
    loops_.factor_diagonal(step, pivoting);
  }

  void solve_panel(const PanelStep<T>& step, Stream& on) override {
    each_tile_below(step.front.shape, step.tile, on, [&](int row_tile) {
      for (int side = 0; side < step.front.shape.sides; ++side)
        loops_.solve_tile(step, side, row_tile);
    });
  }

  // A thread takes some rows of the panel, which stay packed in its cache for all their tiles.
  void update(const PanelStep<T>& step, FrontPanel<T> panel, Range tiles, Stream& on) override {
    const FrontShape& shape = step.front.shape;
    const int first_tile = shape.cols.next_from(static_cast<int>(tiles.first));
    if (first_tile >= tiles.last) return;
    const Range rows{shape.rows_before(first_tile), shape.local_rows()};
    const std::int64_t height =
        front_tile * std::clamp<std::int64_t>(team_.threads() == 1
                                                  ? block_tiles
                                                  : rows.size() / front_tile / 3 / team_.threads(),
                                              1, block_tiles);
    const std::int64_t blocks = ceil_div(rows.size(), height);
    deal(shape.sides * blocks, rows.size() * tiles.size() * panel.width, on,
         [&](std::int64_t item, int thread) {
           // The lowest rows have the most tiles, so they go first.
           const std::int64_t top = rows.first + (blocks - 1 - item / shape.sides) * height;
           update_rows(step, panel, static_cast<int>(item % shape.sides),
                       overlap({top, top + height}, rows), {first_tile, tiles.last}, thread);
         });
  }

  void move_rows(const RowMove<T>& move, Stream& on) override {
    on.synchronize();
    team_.share(move.count, bytes(move.count * move.to.cols()), [&](Range own) {
      for (std::int64_t c = 0; c < move.to.cols(); ++c) {
        for (auto i = static_cast<int>(own.first); i < own.last; ++i) move_row(move, i, c);
      }
    });
  }

  void forward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) override {
    deal(all.ranges.size(), all.values, on,
         [&](std::int64_t i, int) { loops_.forward_subtree(all, all.ranges.data()[i], vectors); });
  }

  void backward_subtrees(const Subtrees<T>& all, MatrixView<T> vectors, Stream& on) override {
    deal(all.ranges.size(), all.values, on,
         [&](std::int64_t i, int) { loops_.backward_subtree(all, all.ranges.data()[i], vectors); });
  }

  void forward_diagonal(const PanelSolve<T>& step, Stream& on) override {
    on.synchronize();
    loops_.forward_diagonal(step);
  }

  void forward_below(const PanelSolve<T>& step, Stream& on) override {
    on.synchronize();
    const FrontPanel<T> panel = step.front.panel(step.tile);
    team_.share(
        panel.rows_below(), bytes(std::int64_t{panel.rows_below()} * panel.width), [&](Range own) {
          loops_.forward_below(step, static_cast<int>(own.first), static_cast<int>(own.last));
        });
  }

  void backward_below(const PanelSolve<T>& step, Stream& on) override {
    each_tile_below(step.front.shape, step.tile, on,
                    [&](int row_tile) { loops_.backward_below(step, row_tile); });
  }

  void backward_diagonal(const PanelSolve<T>& step, Stream& on) override {
    on.synchronize();
    loops_.backward_diagonal(step);
  }

 private:
  // So many tiles of a panel fill less than half of a core's cache.
  static constexpr std::int64_t block_tiles = 5;
  static constexpr std::int64_t packed_values = (block_tiles + 1) * front_tile * front_tile;

  static std::int64_t bytes(std::int64_t values) { return values * std::int64_t{sizeof(T)}; }

  // Calls body(item, thread) for each item, on as many threads as the traffic of `values` pays for.
  template <class Body>
  void deal(std::int64_t count, std::int64_t values, Stream& on, const Body& body) {
    on.synchronize();
    std::atomic<std::int64_t> next = 0;
    team_.run(std::min(bytes(values), count * Team::bytes_per_thread), [&](int thread, int) {
      for (std::int64_t item = next++; item < count; item = next++) body(item, thread);
    });
  }

  template <class Body>
  void each_tile_below(const FrontShape& shape, int tile, Stream& on, const Body& body) {
    const int first = shape.rows.next_from(tile + 1);
    const int count = shape.rows.owned_before(shape.tiles()) - shape.rows.owned_before(tile + 1);
    deal(count, std::int64_t{count} * front_tile * shape.width(tile), on,
         [&](std::int64_t i, int) { body(first + static_cast<int>(i) * shape.rows.count); });
  }

  void update_rows(const PanelStep<T>& step, const FrontPanel<T>& panel, int side, Range rows,
                   Range tiles, int thread) {
    const GemmKernels<T>& gemm = leaf_.gemm;
    const FrontShape& shape = step.front.shape;
    const std::int64_t depth = panel.width;
    T* const b = packed_.span().data() + thread * packed_values;
    T* const a = b + front_tile * front_tile;
    gemm.pack_a({panel.column(side, 0) + (rows.first - panel.top), 1, panel.height}, rows.size(),
                depth, -1, a);
    for (auto tile = static_cast<int>(tiles.first); tile < tiles.last; tile += shape.cols.count) {
      const FrontPanel<T> target = step.front.panel(tile);
      if (target.top >= rows.last) break;
      if (thread == 0) team_.poll();
      gemm.pack_b({step.scaled_tile(shape.sides - 1 - side, tile), 1, target.width}, target.width,
                  depth, 1, b);
      // In a diagonal tile, each strip of columns starts at its own rows.
      const bool has_diagonal = target.diagonal_rows > 0 && target.top >= rows.first;
      const int strip = has_diagonal ? std::lcm(gemm.tile_rows, gemm.tile_cols) : target.width;
      for (int j = 0; j < target.width; j += strip) {
        const std::int64_t top = std::max<std::int64_t>(rows.first, target.top + j);
        gemm.multiply_packed(depth, a + (top - rows.first) * depth, b + j * depth, 1,
                             {target.column(side, j) + (top - target.top), rows.last - top,
                              std::min(strip, target.width - j), target.height});
      }
    }
  }

  Device& device_;
  const Team& team_;
  const LeafKernels<T>& leaf_;
  const FrontLoops<T>& loops_;
  Buffer<T> packed_;  // for each thread, a tile of the second factor and a block of the first
};

}  // namespace

template <class T>
std::unique_ptr<FrontKernels<T>> make_front_kernels(Device& device, const Team& team,
                                                    const LeafKernels<T>& leaf) {
  return std::make_unique<CpuFrontKernels<T>>(device, team, leaf);
}

template std::unique_ptr<FrontKernels<float>> make_front_kernels(Device&, const Team&,
                                                                 const LeafKernels<float>&);
template std::unique_ptr<FrontKernels<double>> make_front_kernels(Device&, const Team&,
                                                                  const LeafKernels<double>&);

}  // namespace cpu

template <class T>
void factor_square(Device& cpu, std::span<T> values, std::span<Pivot<T>> pivots,
                   Pivoting pivoting) {
  dynamic_cast<cpu::CpuFrontKernels<T>&>(*cpu.kernels<T>().front)
      .loops()
      .factor_square(
          {values.data(), static_cast<int>(pivots.size()), pivots.data(), pivoting, lost_pivot<T>});
}

template void factor_square(Device&, std::span<float>, std::span<Pivot<float>>, Pivoting);
template void factor_square(Device&, std::span<double>, std::span<Pivot<double>>, Pivoting);

template <class T>
void share_among_threads(Device& cpu, std::int64_t count,
                         const std::function<void(std::int64_t, int, FrontKernels<T>&)>& work) {
  dynamic_cast<cpu::CpuFrontKernels<T>&>(*cpu.kernels<T>().front).share(count, work);
}

template void share_among_threads(
    Device&, std::int64_t, const std::function<void(std::int64_t, int, FrontKernels<float>&)>&);
template void share_among_threads(
    Device&, std::int64_t, const std::function<void(std::int64_t, int, FrontKernels<double>&)>&);

}  // namespace foxgrid::detail
