// For products in which C is the small matrix, or lies on few ranks. Each rank multiplies its own
// part of m, n and k, and the results are added to C. The parts are usually those of the largest
// factor, which then never moves.
#include <memory>

#include "dense/product_job.hpp"

namespace foxgrid::detail::fox {
namespace {

template <class T>
class SplitProduct {
 public:
  SplitProduct(Runtime& runtime, const Job<T>& job)
      : job_(job),
        plan_(job.plan),
        on_(runtime.compute()),
        rank_(runtime.comm().rank()),
        mover_(runtime, plan_.workspace() * job.lanes, plan_.message_room() * job.lanes,
               job.scratch),
        m_(side(plan_.m, plan_.tile_rows, job.shape.a.outer())),
        n_(side(plan_.n, plan_.tile_cols, job.shape.b.outer())),
        k_(side(plan_.k, plan_.depth, plan_.k)),
        a_(job.shape.a, job.a, m_, k_, rank_, job.lanes, mover_.lists()),
        b_(job.shape.b, job.b, n_, k_, rank_, job.lanes, mover_.lists()),
        c_rows_(m_.cut, m_.wanted, job.shape.c.rows, rank_, job.lanes, mover_.lists()),
        c_cols_(n_.cut, n_.wanted, job.shape.c.cols, rank_, 1, mover_.lists()),
        a_room_(mover_.take(plan_.a_room() * job.lanes)),
        b_room_(mover_.take(plan_.b_room() * job.lanes)),
        c_room_(mover_.take(plan_.c_room() * job.lanes)) {
    mover_.lists().upload(runtime.device(), on_);
  }

  void multiply() {
    if (plan_.moves_c) job_.multiply({}, {}, Update::scale_by_beta, job_.c);
    for (std::int64_t j = 0; j < plan_.col_tiles(); ++j) {
      for (std::int64_t i = 0; i < plan_.row_tiles(); ++i) multiply_tile(i, j);
    }
    on_.synchronize();
  }

 private:
  using Side = typename Factor<T>::Side;

  void multiply_tile(std::int64_t i, std::int64_t j) {
    const auto c_block = [&](int rank) -> Block {
      const Window& rows = c_rows_.at(plan_.m.part_of(rank), i);
      const Window& cols = c_cols_.at(plan_.n.part_of(rank), j);
      const bool works = rows.size > 0 && cols.size > 0 && plan_.k.count(plan_.k.part_of(rank)) > 0;
      return works ? Block{&rows, &cols} : Block{};
    };
    const auto fetch = [&](const Factor<T>& factor, const FactorPlan& how, const Dimension& outer,
                           std::int64_t tile, std::int64_t panel, DeviceSpan<T> room) {
      const auto block_of_rank = [&](int rank) {
        if (c_block(rank).rows == nullptr) return Block{};
        return factor.block(outer.part_of(rank), tile, plan_.k.part_of(rank), panel);
      };
      const Place place = place_of(factor.matrix().local, block_of_rank(rank_), room);
      if (how.is_fetched) mover_.fetch(factor.matrix(), block_of_rank, place.copy(), on_);
      return place.values;
    };

    const Place c = place_of(job_.c, c_block(rank_), c_room_);
    Update update = !c.is_stored    ? Update::overwrite
                    : plan_.moves_c ? Update::keep
                                    : Update::scale_by_beta;
    for (std::int64_t panel = 0; panel < plan_.panels(); ++panel) {
      const MatrixView<T> a = fetch(a_, plan_.a, plan_.m, i, panel, a_room_);
      const MatrixView<T> b = fetch(b_, plan_.b, plan_.n, j, panel, b_room_);
      job_.multiply(a, b, std::exchange(update, Update::keep), c.values);
      const std::int64_t steps = plan_.row_tiles() * plan_.col_tiles() * plan_.panels();
      if (job_.monitor)
        job_.monitor(static_cast<double>(++steps_done_) / static_cast<double>(steps));
    }
    if (plan_.moves_c) mover_.add(c.copy(), c_block, {job_.shape.c, job_.c}, on_);
  }

  // Where a block is worked on.
  struct Place {
    MatrixView<T> values;
    bool is_stored;

    [[nodiscard]] std::optional<MatrixView<T>> copy() const {
      return is_stored ? std::nullopt : std::optional(values);
    }
  };

  static Place place_of(MatrixView<T> local, const Block& block, DeviceSpan<T> room) {
    if (const auto stored = Mover<T>::in_place(local, block)) return {*stored, true};
    return {{room, block.rows->size, block.cols->size}, false};
  }

  // A tile that is added to C anyway may have any order, so it takes that in which a factor
  // arrives.
  [[nodiscard]] Side side(const Dimension& work, std::int64_t width, const Dimension& order) const {
    return {{work, width, plan_.moves_c ? order : work}, {work.part_of(rank_)}};
  }

  const Job<T>& job_;
  const Plan& plan_;
  Stream& on_;
  int rank_;
  Mover<T> mover_;
  Side m_, n_, k_;
  Factor<T> a_, b_;
  Windows c_rows_, c_cols_;
  DeviceSpan<T> a_room_, b_room_, c_room_;
  std::int64_t steps_done_ = 0;
};

}  // namespace

template <class T>
void run_split(Runtime& runtime, const Job<T>& job) {
  std::unique_ptr<SplitProduct<T>> split;
  agree(runtime.comm(), [&] { split = std::make_unique<SplitProduct<T>>(runtime, job); });
  split->multiply();
}

template void run_split(Runtime&, const Job<float>&);
template void run_split(Runtime&, const Job<double>&);

}  // namespace foxgrid::detail::fox
