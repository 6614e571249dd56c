// Where the steps of Fox's algorithm add up their products. On C's own grid that is C. In any
// other arrangement it is a buffer, which is added to C as each tile is completed.
#pragma once

#include "dense/fox_schedule.hpp"
#include "dense/planned_product.hpp"
#include "dense/product_workspace.hpp"

namespace foxgrid::detail::fox {

template <class T>
class Results {
 public:
  // Borrows both, and adds to the workspace's lists.
  Results(const PlannedProduct<T>& product, Workspace<T>& workspace)
      : product_(product),
        plan_(product.plan),
        buffer_(workspace.take(plan_.c_buffer())),
        redistributor_(workspace.redistributor()) {
    if (!plan_.reduces_c) return;
    tiles_ = MatrixTiles(plan_.row_tiles(), plan_.col_tiles(), product.shape.c,
                         product.reals_per_entry, workspace.lists());
  }

  // Before the first step.
  void start() const {
    if (plan_.reduces_c) product_.gemm({}, {}, Beta::given, product_.c);
  }

  [[nodiscard]] MatrixView<T> tile(const Step& step) const {
    if (plan_.is_idle(product_.shape.rank)) return {};
    const Range rows = plan_.row_tiles().own_tile(step.row_tile);
    const Range cols = plan_.col_tiles().own_tile(step.col_tile);
    const int reals = product_.reals_per_entry;
    if (plan_.reduces_c) return {buffer_, rows.size() * reals, cols.size()};
    return submatrix(product_.c, {rows.first * reals, rows.last * reals}, cols);
  }

  [[nodiscard]] Beta beta(const Step& step) const {
    if (!step.starts_tile) return Beta::one;
    return plan_.reduces_c ? Beta::zero : Beta::given;
  }

  [[nodiscard]] bool is_to_be_added(const Step& step) const {
    return plan_.reduces_c && step.ends_tile;
  }

  // Collective.
  void add(const Step& step, Stream& on) {
    const auto tile_of_rank = [&](int rank) {
      return plan_.is_idle(rank) ? Tile{} : tiles_.tile_of(rank, step.row_tile, step.col_tile);
    };
    redistributor_.add(tile(step), tile_of_rank, {product_.shape.c, product_.c}, on);
  }

 private:
  const PlannedProduct<T>& product_;
  const Plan& plan_;
  DeviceSpan<T> buffer_;
  Redistributor<T>& redistributor_;
  MatrixTiles tiles_;
};

}  // namespace foxgrid::detail::fox
