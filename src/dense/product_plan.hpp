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
  int ranks_per_node = 1;  // consecutive ones
  bool same_bits = false;  // whether each entry of C must be summed in ascending k

  [[nodiscard]] int ranks() const { return c.parts(); }
  [[nodiscard]] std::int64_t depth() const { return a.inner().size; }
  [[nodiscard]] bool spans_nodes() const { return ranks_per_node < ranks(); }
};

// The ranks that multiply in Fox's algorithm: layers, each a grid that takes a part of k. They are
// numbered along the rows, layer after layer, and any ranks after them are idle.
struct Arrangement {
  int rows = 1;
  int cols = 1;
  int layers = 1;

  [[nodiscard]] int ranks() const { return rows * cols * layers; }
  // Whether the layers are bands of the process rows of C's grid. Then B can stay where it is, and
  // each rank computes one of the terms of its own part of C.
  [[nodiscard]] bool divides(const BlockCyclic& c) const {
    return rows * layers == c.rows.parts && cols == c.cols.parts;
  }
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
  // In Fox, the parts of m and n are the rows and columns of a layer's grid, and those of k are the
  // slabs of all layers. In a split, each rank multiplies its own part of all three.
  Axis m, n, k;
  FactorPlan a, b;
  bool reduces_c = false;      // whether results are sent to C's ranks and added there
  std::int64_t most_of_c = 0;  // the most entries of C that a rank stores
  double cost = 0;             // the slowest rank's time, in multiply-adds

  // In Fox.
  int layers = 1;
  // All process rows take the slabs in ascending order, so B is broadcast instead of shifted.
  bool is_ascending = false;
  // Each panel has columns from all of A's owners, so that they all send at once.
  bool mixes_owners = false;

  // In local indices.
  std::int64_t tile_rows = 0;
  std::int64_t tile_cols = 0;
  std::int64_t panel_depth = 0;
  std::int64_t first_panel_shortfall = 0;

  [[nodiscard]] Arrangement arrangement() const { return {m.parts, n.parts, layers}; }
  [[nodiscard]] int stages() const { return k.parts / layers; }
  [[nodiscard]] bool splits_k() const { return method != Method::fox && k.parts > 1; }
  [[nodiscard]] bool is_rearranged() const { return method == Method::fox && reduces_c; }
  [[nodiscard]] bool is_idle(int rank) const { return rank >= arrangement().ranks(); }

  [[nodiscard]] Tiling row_tiles() const { return {m, tile_rows}; }
  [[nodiscard]] Tiling col_tiles() const { return {n, tile_cols}; }
  [[nodiscard]] Tiling panels() const {
    return {.work = k, .width = panel_depth, .offset = first_panel_shortfall};
  }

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
// Fox on another arrangement than C's grid. It has no tiles yet either.
Plan rearranged_plan(const ProductShape& shape, const Arrangement& arrangement);

// The cost of redistributing `entries` to or from one rank.
double cost_of_moving(double entries, bool on_gpu);
// The cost of receiving an entry from a rank on the same node.
double cost_of_receiving(bool on_gpu);

// Chooses tiles that suit the BLAS, and shrinks them until they take at most `limit` entries. It
// stops at 16 x 16 x 1.
void fit_tiles(Plan& plan, const ProductShape& shape, std::int64_t limit);

}  // namespace foxgrid::detail::fox
