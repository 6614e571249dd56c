// Eliminates the pivots of one assembled front, alone or with its team.
#pragma once

#include <memory>

#include "kernels/direct/front_kernels.hpp"
#include "precond/direct/factor_plan.hpp"
#include "precond/direct/message_batch.hpp"

namespace foxgrid::detail {

// `room` holds the front's PanelRoom.
template <class T>
void eliminate_alone(FrontKernels<T>& kernels, const Front<T>& front, Pivoting pivoting, T* room,
                     Stream& on) {
  const FrontShape& shape = front.shape;
  for (int k = 0; k < shape.pivot_tiles(); ++k) {
    const PanelStep<T> step{front, k, room, room + PanelRoom::of(shape).square};
    kernels.factor_diagonal(step, pivoting, on);
    kernels.solve_panel(step, on);
    kernels.update(step, front.panel(k), {k + 1, shape.tiles()}, on);
  }
}

// The same on a process grid. As in Fox's algorithm, a panel is broadcast along the process rows,
// and its other factor goes to the process columns, while the panel before it is multiplied.
template <class T>
class TeamElimination {
 public:
  TeamElimination(Runtime& runtime, Pivoting pivoting, T* room)
      : kernels_(*runtime.device().kernels<T>().front),
        messages_(runtime.transport()),
        compute_(runtime.compute()),
        transfer_(runtime.transfer()),
        factored_(runtime.device().make_event()),
        arrived_(runtime.device().make_event()),
        pivoting_(pivoting),
        room_(room) {}

  // Collective over the team.
  void run(const Front<T>& front, const FrontTeam& team) {
    if (team.size() == 1) return eliminate_alone(kernels_, front, pivoting_, room_, compute_);
    front_ = front;
    team_ = team;
    const int panels = front.shape.pivot_tiles();
    factor_panel(0);
    post_panel(0);
    for (int k = 0; k < panels; ++k) {
      compute_.wait(*arrived_);
      const bool looks_ahead = k + 1 < panels;
      if (looks_ahead) {
        kernels_.update(step(k), panel(k), {k + 1, k + 2}, compute_);
        factor_panel(k + 1);
        post_panel(k + 1);
      }
      kernels_.update(step(k), panel(k), {looks_ahead ? k + 2 : k + 1, front.shape.tiles()},
                      compute_);
    }
  }

 private:
  [[nodiscard]] PanelStep<T> step(int k) const {
    const PanelRoom room = PanelRoom::of(front_.shape);
    T* const square = room_ + k % 2 * (room.values() / 2);
    return {front_, k, square, square + room.square};
  }
  // This process row's part, in the factor or as it was received.
  [[nodiscard]] FrontPanel<T> panel(int k) const {
    if (front_.shape.cols.owns(k)) return front_.panel(k);
    return front_.panel_at(k, step(k).scaled + PanelRoom::of(front_.shape).scaled);
  }

  void factor_panel(int k) {
    const FrontShape& shape = front_.shape;
    if (!shape.cols.owns(k)) return;
    if (shape.rows.owns(k)) kernels_.factor_diagonal(step(k), pivoting_, compute_);
    const std::int64_t width = shape.width(k);
    const int owner = team_.rank_at(shape.rows.owner(k), shape.cols.index);
    for (int row = 0; row < team_.rows; ++row) {
      messages_.pass(owner, team_.rank_at(row, shape.cols.index),
                     DeviceSpan(step(k).square, width * width));
      messages_.pass(owner, team_.rank_at(row, shape.cols.index),
                     DeviceSpan(front_.pivots_of(k), width));
    }
    messages_.exchange(compute_);
    kernels_.solve_panel(step(k), compute_);
  }

  void post_panel(int k) {
    const FrontShape& shape = front_.shape;
    const int source_col = shape.cols.owner(k);
    const FrontPanel<T> own = panel(k);
    for (int col = 0; col < team_.cols && own.rows_below() > 0; ++col) {
      messages_.pass(team_.rank_at(shape.rows.index, source_col),
                     team_.rank_at(shape.rows.index, col),
                     DeviceSpan(own.values, std::int64_t{shape.sides} * own.width * own.height));
    }
    for (int tile = k + 1; tile < shape.tiles(); ++tile) {
      const int source = team_.rank_at(shape.rows.owner(tile), source_col);
      for (int row = 0; row < team_.rows; ++row) {
        for (int side = 0; side < shape.sides; ++side) {
          messages_.pass(source, team_.rank_at(row, shape.cols.owner(tile)),
                         DeviceSpan(step(k).scaled_tile(side, tile),
                                    std::int64_t{shape.width(tile)} * own.width));
        }
      }
    }
    compute_.record(*factored_);
    transfer_.wait(*factored_);
    messages_.exchange(transfer_);
    transfer_.record(*arrived_);
  }

  FrontKernels<T>& kernels_;
  MessageBatch messages_;
  Stream& compute_;
  Stream& transfer_;
  std::unique_ptr<Event> factored_;
  std::unique_ptr<Event> arrived_;
  Pivoting pivoting_;
  T* room_;
  Front<T> front_{};
  FrontTeam team_;
};

}  // namespace foxgrid::detail
