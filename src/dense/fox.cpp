// Fox's algorithm. At each step a panel of A is broadcast along the process rows, every rank
// multiplies, and the panel of B shifts up one process row, in a circle.
//
// A slab is the indices of k that start on one process row. At stage s, row p has slab p + s. The
// stages are run for each panel of the slabs, and the panels for each tile of C. A factor that is
// not aligned with C is fetched panel by panel, by the ranks that would otherwise pack it.
//
// Step t lives in slot t % 2. Transfers run one step ahead of the multiplies, on their own
// stream, and refill a slot only after its multiply. The caller's A and B never change.
#include <array>
#include <memory>

#include "dense/product_job.hpp"

namespace foxgrid::detail::fox {
namespace {

template <class T>
struct Slot {
  DeviceSpan<T> a_room;
  DeviceSpan<T> b_room;
  MatrixView<T> a;  // in the room, or in the operand itself, which is then only read
  MatrixView<T> b;
  std::unique_ptr<Event> ready;
  std::unique_ptr<Event> consumed;
};

struct FoxStep {
  std::int64_t row_tile;
  std::int64_t col_tile;
  std::int64_t panel;
  int stage;
};

template <class T>
class Fox {
 public:
  Fox(Runtime& runtime, const ProcessGrid& grid, const Job<T>& job)
      : runtime_(runtime),
        grid_(grid),
        job_(job),
        plan_(job.plan),
        rank_(runtime.comm().rank()),
        mover_(runtime, plan_.workspace() * job.lanes, plan_.message_room() * job.lanes,
               job.scratch),
        a_(factor(job.shape.a, job.a, {plan_.m, plan_.tile_rows}, plan_.a.pieces, grid.col())),
        b_(factor(job.shape.b, job.b, {plan_.n, plan_.tile_cols}, plan_.b.pieces, grid.row())) {
    mover_.lists().upload(runtime.device(), runtime.compute());
    for (Slot<T>& slot : slots_) {
      slot.a_room = mover_.take(plan_.a_room() * job.lanes);
      slot.b_room = mover_.take(plan_.b_room() * job.lanes);
      slot.ready = runtime.device().make_event();
      slot.consumed = runtime.device().make_event();
      runtime.compute().record(*slot.consumed);  // transfers wait for the operands
    }
  }

  void multiply() {
    Stream& compute = runtime_.compute();
    const std::int64_t steps = plan_.row_tiles() * plan_.col_tiles() * plan_.panels() * stages();
    post(0);
    for (std::int64_t t = 0; t < steps; ++t) {
      if (t + 1 < steps) post(t + 1);
      const FoxStep step = step_at(t);
      const bool is_first = step.panel == 0 && step.stage == 0;
      Slot<T>& now = slots_[t % 2];
      compute.wait(*now.ready);
      job_.multiply(now.a, now.b, is_first ? Update::scale_by_beta : Update::keep, c_tile(step));
      compute.record(*now.consumed);
      if (job_.monitor) job_.monitor(static_cast<double>(t + 1) / static_cast<double>(steps));
    }
    compute.synchronize();
  }

 private:
  void post(std::int64_t t) {
    Stream& transfer = runtime_.transfer();
    const FoxStep step = step_at(t);
    Slot<T>& next = slots_[t % 2];
    transfer.wait(*next.consumed);
    next.a = place_a(step, next.a_room, transfer);
    next.b = place_b(step, next.b_room, transfer);
    runtime_.network().together(transfer, [&] {
      if (plan_.a.is_fetched) {
        broadcast_pieces(next.a, plan_.a.pieces, grid_.along_row(), transfer);
      } else if (a_has_owners()) {
        const Window& columns = *a_block(step, rank_).cols;
        for (int q = 0; q < grid_.cols(); ++q) {
          grid_.along_row().broadcast(writable_bytes(owners_part(next.a, columns, q).flat()), q,
                                      transfer);
        }
      }
      broadcast_pieces(next.b, plan_.b.pieces, grid_.along_column(), transfer);
      if (step.stage == 0) return;
      const std::array up{Send{grid_.up(), readable_bytes(slots_[(t - 1) % 2].b.flat())}};
      const std::array from_below{Receive{grid_.down(), writable_bytes(next.b.flat())}};
      grid_.along_column().exchange(up, from_below, transfer);
    });
    transfer.record(*next.ready);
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
  [[nodiscard]] FoxStep step_at(std::int64_t t) const {
    const std::int64_t tile = t / stages() / plan_.panels();
    return {tile % plan_.row_tiles(), tile / plan_.row_tiles(), t / stages() % plan_.panels(),
            static_cast<int>(t % stages())};
  }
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
  [[nodiscard]] MatrixView<T> c_tile(const FoxStep& step) const {
    return block_of(job_.c, {rows(step).first * job_.lanes, rows(step).last * job_.lanes},
                    cols(step));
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

  Runtime& runtime_;
  const ProcessGrid& grid_;
  const Job<T>& job_;
  const Plan& plan_;
  int rank_;
  Mover<T> mover_;
  Factor<T> a_;
  Factor<T> b_;
  std::array<Slot<T>, 2> slots_;
};

}  // namespace

template <class T>
void run_fox(Runtime& runtime, const Job<T>& job) {
  const ProcessGrid& grid = runtime.grid(job.plan.m.parts());
  std::unique_ptr<Fox<T>> fox;
  agree(runtime.comm(), [&] { fox = std::make_unique<Fox<T>>(runtime, grid, job); });
  fox->multiply();
}

template void run_fox(Runtime&, const Job<float>&);
template void run_fox(Runtime&, const Job<double>&);

}  // namespace foxgrid::detail::fox
