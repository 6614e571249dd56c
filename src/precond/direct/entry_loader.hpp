// Puts a matrix's entries where its factor will be. Each belongs to the front that eliminates the
// earlier of its row and its column.
#pragma once

#include <cstdint>
#include <vector>

#include "mpi/delivery.hpp"
#include "mpi/ghosts.hpp"
#include "precond/direct/factor_plan.hpp"

namespace foxgrid::detail {

template <class T>
class EntryLoader {
 public:
  // The panels are on the host, and hold zeros.
  EntryLoader(const Communicator& comm, const FactorPlan& plan, T* panels)
      : comm_(comm), plan_(plan), tree_(*plan.tree), panels_(panels), outgoing_(comm.size()) {}

  // Collective. It goes in rounds, so that few entries are under way at a time.
  template <class Given>
  void load(const RowMatrix<Given>& a, Given factor, const Equilibration& scaling) {
    constexpr std::int64_t entries_per_round = std::int64_t{1} << 18;
    agree(comm_, [&] { look_up_columns(a, scaling); });
    std::int32_t row = 0;
    for (bool has_more = true; has_more; has_more = comm_.any(row < a.local_rows())) {
      Mail<Entry> mail;
      agree(comm_, [&] {
        const std::int64_t end = a.starts[row] + entries_per_round;
        for (; row < a.local_rows() && a.starts[row] < end; ++row)
          load_row(a, row, factor, scaling);
        for (int rank = 0; rank < comm_.size(); ++rank) {
          mail.items.insert(mail.items.end(), outgoing_[rank].begin(), outgoing_[rank].end());
          mail.close_parcel(rank);
          outgoing_[rank].clear();
        }
      });
      for (const Entry& entry : deliver(comm_, std::move(mail)).items) put(entry);
    }
  }

 private:
  struct Entry {
    std::int32_t column;  // its position
    std::uint32_t row;    // in the front, and the side in the lowest bit
    T value;
  };

  // Of one of the matrix's local columns.
  struct Column {
    std::int32_t position;
    std::int32_t exponent;
    // The rows of a node have the same columns, and are in the same front.
    std::int32_t last_front;
    std::int32_t last_row;
  };

  void look_up_columns(const RowPattern& a, const Equilibration& scaling) {
    columns_ = {a.numbering, {}};
    const auto look_up = [&](std::int64_t j) {
      columns_[a.numbering.local(j)] = {tree_.position_of[j], scaling.column_exponents[j], -1, 0};
    };
    const Range own = a.partition.of(plan_.rank);
    for (std::int64_t j = own.first; j < own.last; ++j) look_up(j);
    for (const std::int64_t j : a.numbering.ghosts()) look_up(j);
  }

  template <class Given>
  void load_row(const RowMatrix<Given>& a, std::int32_t row, Given factor,
                const Equilibration& scaling) {
    const std::int64_t i = a.partition.of(plan_.rank).first + row;
    const std::vector<std::int32_t>& targets = scaling.hints.row_targets;
    const std::int32_t own = tree_.position_of[targets.empty() ? i : targets[i]];
    const std::int32_t front = tree_.front_at[own];
    const double row_scale = power_of_two(scaling.row_exponents[i]);
    const FrontTeam& team = plan_.teams[front];
    const bool is_whole_here = team.size() == 1 && team.first == plan_.rank;
    if (is_whole_here) find_column(own);
    const FrontPanel<T> panel = panel_;
    const int panel_column = panel_column_;
    std::int32_t previous = -2;  // the position of the latest entry in this front
    std::int32_t front_row = 0;
    for (std::int64_t e = a.starts[row], last = a.starts[row + 1]; e < last; ++e) {
      Column& column = columns_[a.columns[e]];
      const std::int32_t other = column.position;
      if (other < own && plan_.sides == 1) continue;
      const auto value =
          static_cast<T>(double{factor} * a.values[e] * row_scale * power_of_two(column.exponent));
      if (other < own) {
        send(other, tree_.row_in(tree_.fronts[tree_.front_at[other]], own), 0, value);
        continue;
      }
      if (std::exchange(column.last_front, front) != front) {
        column.last_row =
            other == previous + 1 ? front_row + 1 : tree_.row_in(tree_.fronts[front], other);
      }
      previous = other;
      front_row = column.last_row;
      const int side = other == own ? 0 : plan_.sides - 1;
      if (is_whole_here) {
        panel.column(side, panel_column)[front_row - panel.top] = value;
      } else {
        send(own, front_row, side, value);
      }
    }
  }

  void send(std::int32_t column, std::int32_t row, int side, T value) {
    const std::int32_t front = tree_.front_at[column];
    const FrontTeam& team = plan_.teams[front];
    int owner = team.first;
    if (team.size() > 1) {
      const FrontShape shape = plan_.shape_at(front, team.first);
      owner = team.rank_at(shape.rows.owner(shape.tile_of(row)),
                           shape.cols.owner(shape.tile_of(column - tree_.fronts[front].first)));
    }
    const Entry entry{column, 2 * static_cast<std::uint32_t>(row) + side, value};
    owner == plan_.rank ? put(entry) : outgoing_[owner].push_back(entry);
  }

  void find_column(std::int32_t position) {
    column_ = position;
    const FactorPlan::OwnFront& own = plan_.own(tree_.front_at[position]);
    const int j = position - tree_.fronts[own.number].first;
    const int tile = own.shape.tile_of(j);
    shape_ = &own.shape;
    panel_ = Front<T>{own.shape, panels_ + own.factor, nullptr}.panel(tile);
    panel_column_ = j - own.shape.start(tile);
  }

  void put(const Entry& entry) {
    if (entry.column != column_) find_column(entry.column);
    const int row = shape_->local_row(static_cast<int>(entry.row / 2));
    panel_.column(static_cast<int>(entry.row % 2), panel_column_)[row - panel_.top] = entry.value;
  }

  const Communicator& comm_;
  const FactorPlan& plan_;
  const AssemblyTree& tree_;
  T* panels_;
  std::vector<std::vector<Entry>> outgoing_;
  WithGhosts<Column> columns_;
  // Of the latest entry.
  std::int32_t column_ = -1;
  const FrontShape* shape_ = nullptr;
  FrontPanel<T> panel_{};
  int panel_column_ = 0;
};

}  // namespace foxgrid::detail
