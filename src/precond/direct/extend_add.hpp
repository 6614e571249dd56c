// The entries of a child's contribution that one rank has, and one rank of its parent gets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direct/front_kernels.hpp"

namespace foxgrid::detail {

// Where the two ranks differ, the entries travel in a message, column after column.
class ExtendAdd {
 public:
  // `parent_rows` is for each row of the child's border, and must outlive the calls below.
  void select(const FrontShape& from, const FrontShape& to,
              std::span<const std::int32_t> parent_rows) {
    from_ = from;
    to_ = to;
    parent_rows_ = parent_rows;
    from_rows_.clear();
    to_rows_.clear();
    columns_.clear();
    for (int i = 0; i < std::ssize(parent_rows); ++i) {
      const int from_tile = from.tile_of(from.pivots + i);
      const int to_tile = to.tile_of(parent_rows[i]);
      if (from.cols.owns(from_tile) && to.cols.owns(to_tile))
        columns_.push_back({i, static_cast<int>(to_rows_.size())});
      if (!from.rows.owns(from_tile) || !to.rows.owns(to_tile)) continue;
      from_rows_.push_back(from.local_row(from.pivots + i));
      to_rows_.push_back(to.local_row(parent_rows[i]));
    }
  }

  [[nodiscard]] std::int64_t message_values() const {
    std::int64_t values = 0;
    for (const Column& column : columns_) values += std::ssize(to_rows_) - column.first_row;
    return from_.sides * values;
  }

  // One of the two fronts may be null, and `message` then takes its place. The result lives in
  // `moves`.
  template <class T>
  EntryMove<T> entries(const Front<T>* child, const Front<T>* parent, T* message,
                       std::vector<ColumnMove<T>>& moves) const {
    const auto count = static_cast<int>(to_rows_.size());
    // Where a list of rows is a run, it is left out.
    const bool is_whole = from_.rows.count == 1 && to_.rows.count == 1;
    PanelCursor<T> source{child};
    PanelCursor<T> target{parent};
    moves.clear();
    for (const auto [i, first] : columns_) {
      for (int side = 0; side < from_.sides; ++side) {
        ColumnMove<T> move{message, message, first, first, first};
        if (child != nullptr) {
          move.from = source.column(side, from_.pivots + i);
          move.from_top = source.panel.top - (is_whole ? from_.pivots : 0);
        }
        if (parent != nullptr) {
          move.to = target.column(side, parent_rows_[i]);
          move.to_top = target.panel.top;
        }
        if (child == nullptr || parent == nullptr) message += count - first;
        moves.push_back(move);
      }
    }
    using Rows = std::span<const std::int32_t>;
    return {moves, child == nullptr || is_whole ? Rows() : Rows(from_rows_),
            parent == nullptr ? Rows() : Rows(to_rows_), count, parent != nullptr};
  }

 private:
  struct Column {
    int index;      // in the border
    int first_row;  // of those selected, the first that is not above the diagonal
  };

  // Finds rising columns.
  template <class T>
  struct PanelCursor {
    const Front<T>* front;
    FrontPanel<T> panel = {};
    int start = 0;

    T* column(int side, int j) {
      if (j >= start + panel.width) {
        const int tile = front->shape.tile_of(j);
        panel = front->panel(tile);
        start = front->shape.start(tile);
      }
      return panel.column(side, j - start);
    }
  };

  FrontShape from_;
  FrontShape to_;
  std::span<const std::int32_t> parent_rows_;
  std::vector<std::int32_t> from_rows_;
  std::vector<std::int32_t> to_rows_;
  std::vector<Column> columns_;
};

}  // namespace foxgrid::detail
