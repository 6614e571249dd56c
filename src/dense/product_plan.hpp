// How a product is divided among the ranks, and into tiles that fit the workspace. All ranks make
// the same plan, without communicating.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/block_cyclic.hpp"
#include "dense/tiles.hpp"

namespace foxgrid::detail::fox {

// A or B, as it is stored.
struct FactorShape {
  BlockCyclic layout;
  bool k_is_rows = false;

  // The axis along k, and the one along m or n.
  [[nodiscard]] const Axis& inner() const { return k_is_rows ? layout.rows : layout.cols; }
  [[nodiscard]] const Axis& outer() const { return k_is_rows ? layout.cols : layout.rows; }
};

// No size is zero, and C is not replicated.
struct ProductShape {
  FactorShape a;
  FactorShape b;
  BlockCyclic c;
  int rank = 0;  // whose part is `own` on every axis
  bool on_gpu = false;
};

// What a plan does with a factor.
struct FactorPlan {
  bool is_redistributed = false;  // a panel at a time; else it is used on the ranks that store it
  bool needs_buffer = false;
  int pieces = 1;  // in Fox, the ranks that each fetch a piece of a panel and broadcast it
};

struct Plan {
  enum class Method { fox, split_and_reduce };

  Method method = Method::fox;
  // In Fox, m and n are C's, and the parts of k are the slabs. In a split, each rank multiplies
  // its own part of all three.
  Axis m, n, k;
  FactorPlan a, b;
  bool reduces_c = false;  // whether results are sent to C's ranks and added there
  double cost = 0;         // the slowest rank's time, in multiply-adds

  // In local indices.
  std::int64_t tile_rows = 0;
  std::int64_t tile_cols = 0;
  std::int64_t panel_depth = 0;

  [[nodiscard]] Tiling row_tiles() const { return {m, tile_rows}; }
  [[nodiscard]] Tiling col_tiles() const { return {n, tile_cols}; }
  [[nodiscard]] Tiling panels() const { return {k, panel_depth}; }

  // Sizes, in entries.
  [[nodiscard]] std::int64_t a_buffer() const {
    return a.needs_buffer ? tile_rows * panel_depth : 0;
  }
  [[nodiscard]] std::int64_t b_buffer() const {
    return b.needs_buffer ? panel_depth * tile_cols : 0;
  }
  [[nodiscard]] std::int64_t c_buffer() const { return reduces_c ? tile_rows * tile_cols : 0; }
  [[nodiscard]] std::int64_t message_buffer() const;
  [[nodiscard]] std::int64_t workspace() const;

  [[nodiscard]] const char* name() const;
};

// These have no tiles yet. Fox comes first, and first with the factors where they are.
std::vector<Plan> candidate_plans(const ProductShape& shape);
Plan cheapest_plan(const ProductShape& shape);

// The cost of redistributing `entries` to or from one rank.
double cost_of_moving(double entries, bool on_gpu);

// Chooses tiles that suit the BLAS, and shrinks them until they take at most `limit` entries. It
// stops at 16 x 16 x 1.
void fit_tiles(Plan& plan, std::int64_t limit, bool on_gpu);

}  // namespace foxgrid::detail::fox
