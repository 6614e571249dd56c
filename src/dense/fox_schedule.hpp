// The loops of Fox's algorithm, as one sequence of steps: for each tile of C, for each panel of the
// slabs, for each stage. A slab is the indices of k that start on one process row. A
// product in ascending k swaps the last two loops.
#pragma once

#include <cstdint>

#include "dense/product_plan.hpp"

namespace foxgrid::detail::fox {

struct Step {
  std::int64_t row_tile;
  std::int64_t col_tile;
  std::int64_t panel;
  int stage;
  bool starts_tile;
  bool ends_tile;
};

class Schedule {
 public:
  explicit Schedule(const Plan& plan)
      : row_tiles_(plan.row_tiles().count()),
        col_tiles_(plan.col_tiles().count()),
        panels_(plan.panels().count()),
        stages_(plan.stages()),
        is_ascending_(plan.is_ascending) {}

  [[nodiscard]] std::int64_t steps() const { return row_tiles_ * col_tiles_ * panels_ * stages_; }
  [[nodiscard]] Step operator[](std::int64_t t) const {
    const std::int64_t steps_in_tile = panels_ * stages_;
    const std::int64_t tile = t / steps_in_tile;
    const std::int64_t turn = t % steps_in_tile;
    return {.row_tile = tile % row_tiles_,
            .col_tile = tile / row_tiles_,
            .panel = is_ascending_ ? turn % panels_ : turn / stages_,
            .stage = static_cast<int>(is_ascending_ ? turn / panels_ : turn % stages_),
            .starts_tile = turn == 0,
            .ends_tile = turn == steps_in_tile - 1};
  }

 private:
  std::int64_t row_tiles_;
  std::int64_t col_tiles_;
  std::int64_t panels_;
  int stages_;
  bool is_ascending_;
};

}  // namespace foxgrid::detail::fox
