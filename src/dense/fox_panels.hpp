// Which parts of A, B and C each step of Fox's algorithm works on, and which ranks have them.
//
// A slab is the indices of k that start on one process row. At stage s, row p has slab p + s. The
// stages are run for each panel of the slabs, and the panels for each tile of C. A factor that is
// not aligned with C is fetched panel by panel, by the ranks that would otherwise pack it.
#pragma once

#include "dense/product_job.hpp"

namespace foxgrid::detail::fox {

struct FoxStep {
  std::int64_t row_tile;
  std::int64_t col_tile;
  std::int64_t panel;
  int stage;

  [[nodiscard]] bool starts_tile() const { return panel == 0 && stage == 0; }
};

template <class T>
class Panels {
 public:
  // Borrows all, and fills the mover's lists.
  Panels(const ProcessGrid& grid, int rank, const Job<T>& job, Mover<T>& mover)
      : grid_(grid),
        job_(job),
        plan_(job.plan),
        rank_(rank),
        mover_(mover),
        a_(factor(job.shape.a, job.a, {plan_.m, plan_.tile_rows}, plan_.a.pieces, grid.col())),
        b_(factor(job.shape.b, job.b, {plan_.n, plan_.tile_cols}, plan_.b.pieces, grid.row())) {}

  [[nodiscard]] std::int64_t steps() const {
    return plan_.row_tiles() * plan_.col_tiles() * plan_.panels() * stages();
  }
  [[nodiscard]] FoxStep step_at(std::int64_t t) const {
    const std::int64_t tile = t / stages() / plan_.panels();
    return {tile % plan_.row_tiles(), tile / plan_.row_tiles(), t / stages() % plan_.panels(),
            static_cast<int>(t % stages())};
  }
  [[nodiscard]] MatrixView<T> c_tile(const FoxStep& step) const {
    return block_of(job_.c, {rows(step).first * job_.lanes, rows(step).last * job_.lanes},
                    cols(step));
  }

  // The panel of A, with this rank's piece filled in.
  MatrixView<T> place_a(const FoxStep& step, DeviceSpan<T> room, Stream& on) {
    const auto block_of_rank = [&](int rank) { return a_block(step, rank); };
    if (plan_.a.is_fetched)
      return fetch_piece(a_, block_of_rank, panel_in(room, job_.shape.a, rows(step), step),
                         plan_.a.pieces, grid_.col(), on);
    const Block block = block_of_rank(rank_);
    const auto stored = mover_.in_place(job_.a, block);
    if (stored && (!a_has_owners() || stored->stride() == stored->rows())) return *stored;
    const MatrixView<T> panel = panel_in(room, job_.shape.a, rows(step), step);
    mover_.pack(job_.a, block,
                a_has_owners() ? owners_part(panel, *block.cols, grid_.col()) : panel, on);
    return panel;
  }

  // The panel of B, which is filled in at stage 0 and arrives from below at the others.
  MatrixView<T> place_b(const FoxStep& step, DeviceSpan<T> room, Stream& on) {
    const auto block_of_rank = [&](int rank) { return b_block(step, rank); };
    if (!plan_.b.is_fetched && stages() == 1) {
      if (const auto stored = mover_.in_place(job_.b, block_of_rank(rank_))) return *stored;
    }
    const MatrixView<T> panel = panel_in(room, job_.shape.b, cols(step), step);
    if (step.stage > 0) return panel;
    if (plan_.b.is_fetched)
      return fetch_piece(b_, block_of_rank, panel, plan_.b.pieces, grid_.row(), on);
    mover_.pack(job_.b, block_of_rank(rank_), panel, on);
    return panel;
  }

  // Collective. These complete a panel that has been placed: A's along the process row, and B's,
  // if it was fetched in pieces, along the column.
  void broadcast_a(const FoxStep& step, MatrixView<T> panel, Stream& on) const {
    if (plan_.a.is_fetched) {
      broadcast_pieces(panel, plan_.a.pieces, grid_.along_row(), on);
    } else if (a_has_owners()) {
      const Window& columns = *a_block(step, rank_).cols;
      for (int q = 0; q < grid_.cols(); ++q) {
        grid_.along_row().broadcast(writable_bytes(owners_part(panel, columns, q).flat()), q, on);
      }
    }
  }
  void broadcast_b(MatrixView<T> panel, Stream& on) const {
    broadcast_pieces(panel, plan_.b.pieces, grid_.along_column(), on);
  }

 private:
  // `place` is this rank's among those that share the panel.
  MatrixView<T> fetch_piece(const Factor<T>& factor, const BlockOfRank& block_of_rank,
                            MatrixView<T> panel, int pieces, int place, Stream& on) {
    mover_.fetch(factor.matrix(), block_of_rank, piece_of(panel, place % pieces, pieces), on);
    return panel;
  }

  static void broadcast_pieces(MatrixView<T> panel, int pieces, Transport& among, Stream& on) {
    for (int piece = 0; pieces > 1 && piece < pieces; ++piece) {
      among.broadcast(writable_bytes(piece_of(panel, piece, pieces).flat()), piece, on);
    }
  }

  // If A is used where it is, a panel is ordered by the owners of its columns, so that each has
  // one message to send.
  Factor<T> factor(const FactorShape& shape, MatrixView<T> local, Cut outer, int pieces,
                   int place) {
    typename Factor<T>::Side along{outer, {outer.work.part_of(rank_)}};
    typename Factor<T>::Side across{{plan_.k, plan_.depth}, {}};
    if (!plan_.a.is_fetched) across.cut.order = job_.shape.a.inner();
    auto& columns = shape.k_is_rows ? along : across;
    columns.cut.pieces = pieces;
    columns.wanted.piece = place % pieces;
    return {shape, local, along, across, rank_, job_.lanes, mover_.lists()};
  }

  [[nodiscard]] int stages() const { return plan_.k.parts(); }
  [[nodiscard]] int slab(const FoxStep& step, int rank) const {
    return (plan_.k.part_of(rank) + step.stage) % stages();
  }
  [[nodiscard]] Block a_block(const FoxStep& step, int rank) const {
    return a_.block(plan_.m.part_of(rank), step.row_tile, slab(step, rank), step.panel,
                    plan_.n.part_of(rank) % plan_.a.pieces);
  }
  [[nodiscard]] Block b_block(const FoxStep& step, int rank) const {
    return b_.block(plan_.n.part_of(rank), step.col_tile, slab(step, rank), step.panel,
                    plan_.m.part_of(rank) % plan_.b.pieces);
  }
  // Otherwise every rank of a process row stores all of the row's A.
  [[nodiscard]] bool a_has_owners() const { return job_.shape.a.inner().parts() > 1; }

  [[nodiscard]] Range rows(const FoxStep& step) const {
    return plan_.m.tile(grid_.row(), step.row_tile, plan_.tile_rows);
  }
  [[nodiscard]] Range cols(const FoxStep& step) const {
    return plan_.n.tile(grid_.col(), step.col_tile, plan_.tile_cols);
  }
  // A panel keeps its factor's orientation.
  [[nodiscard]] MatrixView<T> panel_in(DeviceSpan<T> room, const FactorShape& shape, Range outer,
                                       const FoxStep& step) const {
    const std::int64_t depth = plan_.k.tile(slab(step, rank_), step.panel, plan_.depth).size();
    if (shape.k_is_rows) return {room, depth * job_.lanes, outer.size()};
    return {room, outer.size() * job_.lanes, depth};
  }
  static MatrixView<T> piece_of(MatrixView<T> panel, int piece, int pieces) {
    return block_of(panel, {0, panel.rows()}, even_share(panel.cols(), piece, pieces));
  }
  static MatrixView<T> owners_part(MatrixView<T> panel, const Window& columns, int owner) {
    const IndexLists::Handle& run = columns.places[owner];
    return block_of(panel, {0, panel.rows()}, {run.first, run.first + run.count});
  }

  const ProcessGrid& grid_;
  const Job<T>& job_;
  const Plan& plan_;
  int rank_;
  Mover<T>& mover_;
  Factor<T> a_;
  Factor<T> b_;
};

}  // namespace foxgrid::detail::fox
