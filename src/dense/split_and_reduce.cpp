// The algorithm for products in which C is the small matrix, or lies on few ranks. The work is
// split along m, n or k; each rank multiplies its own part, and the results are added to C. The
// parts are usually those of the largest factor, which then never moves.
#include <memory>

#include "dense/factor_tiles.hpp"
#include "dense/planned_product.hpp"
#include "dense/product_workspace.hpp"

namespace foxgrid::detail::fox {
namespace {

// Where a rank works on a tile: in the matrix itself if it stores the tile, and else in a buffer.
template <class T>
struct WorkingTile {
  WorkingTile(MatrixView<T> local, const Tile& tile, DeviceSpan<T> buffer) {
    const auto stored = tile_in_place(local, tile);
    is_in_place = stored.has_value();
    values = stored ? *stored : MatrixView<T>(buffer, tile.rows->size, tile.cols->size);
  }

  [[nodiscard]] std::optional<MatrixView<T>> in_buffer() const {
    return is_in_place ? std::nullopt : std::optional(values);
  }

  MatrixView<T> values;
  bool is_in_place;
};

template <class T>
class SplitAndReduce {
 public:
  SplitAndReduce(Runtime& runtime, const PlannedProduct<T>& product)
      : product_(product),
        shape_(product.shape),
        plan_(product.plan),
        on_(runtime.compute()),
        workspace_(runtime, plan_.workspace(), plan_.message_buffer(), product.reals_per_entry,
                   product.scratch),
        m_(in_order_of(shape_.a, plan_.row_tiles())),
        n_(in_order_of(shape_.b, plan_.col_tiles())),
        a_(split_factor(shape_.a, plan_.a, product.a, m_, plan_.a_buffer())),
        b_(split_factor(shape_.b, plan_.b, product.b, n_, plan_.b_buffer())),
        c_tiles_(m_, n_, shape_.c, product.reals_per_entry, workspace_.lists()),
        c_buffer_(workspace_.take(plan_.c_buffer())),
        panels_(plan_.panels().count()),
        steps_(m_.count() * n_.count() * panels_) {
    workspace_.lists().upload(runtime.device(), on_);
  }

  void multiply() {
    if (plan_.reduces_c) product_.gemm({}, {}, Beta::given, product_.c);
    for (std::int64_t j = 0; j < n_.count(); ++j) {
      for (std::int64_t i = 0; i < m_.count(); ++i) multiply_tile(i, j);
    }
    on_.synchronize();
  }

 private:
  struct SplitFactor {
    GridView<T> matrix;
    bool is_redistributed;
    Axis outer_work;
    FactorTiles tiles;
    DeviceSpan<T> buffer;
  };

  void multiply_tile(std::int64_t i, std::int64_t j) {
    const TileOfRank c_tile_of_rank = [&](int rank) { return c_tile(rank, i, j); };
    const WorkingTile<T> c(product_.c, c_tile_of_rank(shape_.rank), c_buffer_);
    const Beta beta_in_place = plan_.reduces_c ? Beta::one : Beta::given;
    const Beta first_beta = c.is_in_place ? beta_in_place : Beta::zero;
    for (std::int64_t panel = 0; panel < panels_; ++panel) {
      const MatrixView<T> a = fetch(a_, i, panel, c_tile_of_rank);
      const MatrixView<T> b = fetch(b_, j, panel, c_tile_of_rank);
      product_.gemm(a, b, panel == 0 ? first_beta : Beta::one, c.values);
      product_.report_progress(++steps_done_, steps_);
    }
    if (plan_.reduces_c) {
      workspace_.redistributor().add(c.in_buffer(), c_tile_of_rank, {shape_.c, product_.c}, on_);
    }
  }

  // None if the rank has nothing to add to it.
  [[nodiscard]] Tile c_tile(int rank, std::int64_t i, std::int64_t j) const {
    const Tile tile = c_tiles_.tile_of(rank, i, j);
    const bool has_work =
        tile.rows->size > 0 && tile.cols->size > 0 && plan_.k.at(plan_.k.part_of(rank)).count() > 0;
    return has_work ? tile : Tile{};
  }

  // Collective. A panel of a factor, on the ranks that have a tile of C to add it to.
  MatrixView<T> fetch(const SplitFactor& factor, std::int64_t tile, std::int64_t panel,
                      const TileOfRank& c_tile_of_rank) {
    const auto tile_of_rank = [&](int rank) {
      if (!c_tile_of_rank(rank).exists()) return Tile{};
      return factor.tiles.at(factor.outer_work.part_of(rank), tile, plan_.k.part_of(rank), panel);
    };
    const auto& [layout, local] = factor.matrix;
    const WorkingTile<T> own(local, tile_of_rank(shape_.rank), factor.buffer);
    if (factor.is_redistributed) {
      workspace_.redistributor().fetch({layout, local}, tile_of_rank, own.in_buffer(), on_);
    }
    return own.values;
  }

  // A tile that is added to C anyway may have any order, so it takes that in which a factor
  // arrives.
  [[nodiscard]] Tiling in_order_of(const FactorShape& factor, Tiling tiling) const {
    if (plan_.reduces_c) tiling.order = factor.outer();
    return tiling;
  }

  SplitFactor split_factor(const FactorShape& shape, const FactorPlan& plan, MatrixView<T> local,
                           const Tiling& outer, std::int64_t buffer_entries) {
    return {{shape.layout, local},
            plan.is_redistributed,
            outer.work,
            FactorTiles(shape, outer, plan_.panels(), product_.reals_per_entry, workspace_.lists()),
            workspace_.take(buffer_entries)};
  }

  const PlannedProduct<T>& product_;
  const ProductShape& shape_;
  const Plan& plan_;
  Stream& on_;
  Workspace<T> workspace_;
  Tiling m_, n_;
  SplitFactor a_, b_;
  MatrixTiles c_tiles_;
  DeviceSpan<T> c_buffer_;
  std::int64_t panels_;
  std::int64_t steps_;
  std::int64_t steps_done_ = 0;
};

}  // namespace

template <class T>
void run_split_and_reduce(Runtime& runtime, const PlannedProduct<T>& product) {
  std::unique_ptr<SplitAndReduce<T>> split;
  agree(runtime.comm(), [&] {
    split = std::make_unique<SplitAndReduce<T>>(runtime, product);
    prepare_local_gemm<T>(runtime, product.shape.same_bits);
  });
  split->multiply();
}

template void run_split_and_reduce(Runtime&, const PlannedProduct<float>&);
template void run_split_and_reduce(Runtime&, const PlannedProduct<double>&);

}  // namespace foxgrid::detail::fox
