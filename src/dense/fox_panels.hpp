// The panels of A or B that the steps of Fox's algorithm multiply.
//
// The ranks of a process row share a panel of A, and those of a process column one of B. Each of a
// panel's owners packs one piece of it, and sends that to the others. A factor that is not
// aligned with C is redistributed on the way: its owners fetch their pieces instead of packing.
#pragma once

#include <vector>

#include "dense/factor_tiles.hpp"
#include "dense/fox_schedule.hpp"
#include "dense/planned_product.hpp"
#include "dense/product_workspace.hpp"

namespace foxgrid::detail::fox {

enum class Factor { a, b };

template <class T>
class Panels {
 public:
  // Borrows all, and adds to the workspace's lists. `in_grid` is the process row (for A) or column
  // (for B) of C's grid.
  Panels(Factor factor, const PlannedProduct<T>& product, Workspace<T>& workspace,
         Transport& in_grid, Transport& among_all)
      : is_a_(factor == Factor::a),
        is_idle_(product.plan.is_idle(product.shape.rank)),
        product_(product),
        shape_(is_a_ ? product.shape.a : product.shape.b),
        plan_(is_a_ ? product.plan.a : product.plan.b),
        local_(is_a_ ? product.a : product.b),
        outer_(is_a_ ? product.plan.row_tiles() : product.plan.col_tiles()),
        inner_(slab_tiling(product)),
        sharers_(is_a_ ? product.plan.n : product.plan.m),
        owners_(is_a_ && !plan_.is_redistributed ? shape_.inner().parts : plan_.pieces),
        tiles_(shape_, outer_, inner_, product.reals_per_entry, workspace.lists(), plan_.pieces,
               sharers_.own % plan_.pieces),
        redistributor_(workspace.redistributor()),
        in_grid_(in_grid),
        among_all_(among_all) {}

  // The step's panel in `buffer`, not yet filled. It keeps its factor's orientation.
  [[nodiscard]] MatrixView<T> unfilled(const Step& step, DeviceSpan<T> buffer) const {
    if (is_idle_) return {};
    const std::int64_t breadth = outer_.own_tile(outer_tile(step)).size();
    const std::int64_t depth = inner_.tile(slab(step, inner_.work.own), step.panel).size();
    if (shape_.k_is_rows) return {buffer, depth * product_.reals_per_entry, breadth};
    return {buffer, breadth * product_.reals_per_entry, depth};
  }

  // Collective. The step's panel, with this rank's piece filled in. It lies in `buffer`, or in the
  // factor itself, which is then only read.
  MatrixView<T> pack(const Step& step, DeviceSpan<T> buffer, Stream& on) {
    if (const auto stored = usable_in_place(step)) return *stored;
    const MatrixView<T> panel = unfilled(step, buffer);
    const MatrixView<T> own_piece = piece_of(panel, step, sharers_.own % owners_);
    if (plan_.is_redistributed) {
      const auto tile_of_rank = [&](int rank) { return tile_of(step, rank); };
      redistributor_.fetch({shape_.layout, local_}, tile_of_rank, own_piece, on);
    } else {
      redistributor_.pack(local_, own_tile(step), own_piece, on);
    }
    return panel;
  }

  // Collective among the ranks that share a packed panel. Completes it on all of them.
  void broadcast(const Step& step, MatrixView<T> panel, Stream& on) const {
    if (plan_.is_redistributed) return trade_pieces(step, panel, on);
    if (!is_a_ && product_.plan.is_ascending && stages() > 1)
      return in_grid_.broadcast(writable_bytes(panel.flat()), step.stage, on);
    if (owners_ == 1) return;  // each rank has packed the whole panel for itself
    for (int owner = 0; owner < owners_; ++owner) {
      in_grid_.broadcast(writable_bytes(piece_of(panel, step, owner).flat()), owner, on);
    }
  }

 private:
  // If A is used where it is, both factors' panels are ordered by the owners of A's columns, so
  // that each owner has one message to send.
  static Tiling slab_tiling(const PlannedProduct<T>& product) {
    Tiling tiling = product.plan.panels();
    tiling.visits_all_parts = true;
    tiling.mixes_owners = product.plan.mixes_owners;
    if (!product.plan.a.is_redistributed || tiling.mixes_owners)
      tiling.order = product.shape.a.inner();
    return tiling;
  }

  // With an even piece on every rank, sending each straight to the others loads all links alike.
  // It also needs no communicator for the rows of each arrangement.
  void trade_pieces(const Step& step, MatrixView<T> panel, Stream& on) const {
    if (is_idle_) return;
    const auto piece = [&](int owner) { return piece_of(panel, step, owner).flat(); };
    const auto rank_of = [&](int owner) {
      return product_.shape.rank + (owner - sharers_.own) * sharers_.rank_stride;
    };
    std::vector<Send> sends;
    std::vector<Receive> receives;
    for (int distance = 1; distance < owners_; ++distance) {
      const int other = (sharers_.own + distance) % owners_;
      sends.push_back({rank_of(other), readable_bytes(piece(sharers_.own))});
      receives.push_back({rank_of(other), writable_bytes(piece(other))});
    }
    among_all_.exchange(sends, receives, on);
  }

  [[nodiscard]] int stages() const { return product_.plan.stages(); }
  // A layer's process rows go round its own slabs, each from the one that starts there.
  [[nodiscard]] int slab(const Step& step, int own_slab) const {
    if (product_.plan.is_ascending) return step.stage;
    return own_slab - own_slab % stages() + (own_slab + step.stage) % stages();
  }
  [[nodiscard]] std::int64_t outer_tile(const Step& step) const {
    return is_a_ ? step.row_tile : step.col_tile;
  }
  // What a rank packs from, or the piece that it fetches.
  [[nodiscard]] Tile tile_of(const Step& step, int rank) const {
    if (product_.plan.is_idle(rank)) return {};
    return tiles_.at(outer_.work.part_of(rank), outer_tile(step),
                     slab(step, inner_.work.part_of(rank)), step.panel,
                     sharers_.part_of(rank) % plan_.pieces);
  }
  [[nodiscard]] Tile own_tile(const Step& step) const { return tile_of(step, product_.shape.rank); }

  // It is a copy of B that shifts, and a broadcast needs a panel without gaps.
  [[nodiscard]] std::optional<MatrixView<T>> usable_in_place(const Step& step) const {
    const bool b_travels = !is_a_ && stages() > 1;
    if (plan_.is_redistributed || b_travels) return std::nullopt;
    const auto stored = tile_in_place(local_, own_tile(step));
    if (stored && owners_ > 1 && stored->stride() != stored->rows()) return std::nullopt;
    return stored;
  }

  [[nodiscard]] MatrixView<T> piece_of(MatrixView<T> panel, const Step& step, int owner) const {
    if (plan_.is_redistributed || owners_ == 1) {
      return submatrix(panel, {0, panel.rows()}, even_share(panel.cols(), owner, owners_));
    }
    const IndexLists::Handle& run = own_tile(step).cols->positions[owner];
    return submatrix(panel, {0, panel.rows()}, {run.first, run.first + run.count});
  }

  bool is_a_;
  bool is_idle_;
  const PlannedProduct<T>& product_;
  const FactorShape& shape_;
  const FactorPlan& plan_;
  MatrixView<T> local_;
  Tiling outer_;  // of m or n
  Tiling inner_;  // of k
  Axis sharers_;  // its parts are the ranks that share a panel
  int owners_;
  FactorTiles tiles_;
  Redistributor<T>& redistributor_;
  Transport& in_grid_;
  Transport& among_all_;
};

}  // namespace foxgrid::detail::fox
