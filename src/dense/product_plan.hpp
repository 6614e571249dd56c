// How a product is divided among the ranks, and into tiles that fit the workspace. All ranks make
// the same plan, without communicating.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/dimension.hpp"

namespace foxgrid::detail::fox {

// A or B.
struct FactorShape : Placement {
  bool k_is_rows = false;  // as it is stored

  [[nodiscard]] const Dimension& inner() const { return k_is_rows ? rows : cols; }  // along k
  [[nodiscard]] const Dimension& outer() const { return k_is_rows ? cols : rows; }  // m or n
};

// No size is zero, and C is not replicated.
struct ProductShape {
  FactorShape a;
  FactorShape b;
  Placement c;
  bool on_gpu = false;
};

// What a plan does with a factor.
struct FactorPlan {
  bool is_fetched = false;  // its blocks are redistributed, and not used where they are
  bool needs_room = false;
  int pieces = 1;  // in Fox, the ranks that each fetch a piece of a panel and broadcast it
};

struct Plan {
  enum class Method { fox, split };

  Method method = Method::fox;
  // In Fox, m and n are C's, and the parts of k are the slabs. In a split, each rank multiplies
  // its own part of all three.
  Dimension m, n, k;
  FactorPlan a, b;
  bool moves_c = false;
  double cost = 0;  // the slowest rank's time, in multiply-adds

  // In local indices.
  std::int64_t tile_rows = 0;
  std::int64_t tile_cols = 0;
  std::int64_t depth = 0;

  // In entries.
  [[nodiscard]] std::int64_t a_room() const { return a.needs_room ? tile_rows * depth : 0; }
  [[nodiscard]] std::int64_t b_room() const { return b.needs_room ? depth * tile_cols : 0; }
  [[nodiscard]] std::int64_t c_room() const { return moves_c ? tile_rows * tile_cols : 0; }
  [[nodiscard]] std::int64_t message_room() const;
  [[nodiscard]] std::int64_t workspace() const;

  [[nodiscard]] std::int64_t row_tiles() const { return ceil_div(m.largest(), tile_rows); }
  [[nodiscard]] std::int64_t col_tiles() const { return ceil_div(n.largest(), tile_cols); }
  [[nodiscard]] std::int64_t panels() const { return ceil_div(k.largest(), depth); }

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
