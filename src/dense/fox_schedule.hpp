// The loops of Fox's algorithm, as one sequence of steps: for each tile of C, for each panel of the
// slabs, for each stage. A slab is the indices of k that start on one process row.
#pragma once

#include <cstdint>

#include "dense/product_plan.hpp"

namespace foxgrid::detail::fox {

struct Step {
  std::int64_t row_tile;
  std::int64_t col_tile;
  std::int64_t panel;
  int stage;

  [[nodiscard]] bool starts_tile() const { return panel == 0 && stage == 0; }
};

class Schedule {
 public:
  explicit Schedule(const Plan& plan)
      : row_tiles_(plan.row_tiles().count()),
        col_tiles_(plan.col_tiles().count()),
        panels_(plan.panels().count()),
        stages_(plan.k.parts) {}

  [[nodiscard]] std::int64_t steps() const { return row_tiles_ * col_tiles_ * panels_ * stages_; }
  [[nodiscard]] Step operator[](std::int64_t t) const {
    const std::int64_t tile = t / stages_ / panels_;
    return {tile % row_tiles_, tile / row_tiles_, t / stages_ % panels_,
            static_cast<int>(t % stages_)};
  }

 private:
  std::int64_t row_tiles_;
  std::int64_t col_tiles_;
  std::int64_t panels_;
  int stages_;
};

}  // namespace foxgrid::detail::fox
