#pragma once

#include "dense/product_plan.hpp"
#include "dense/tiles.hpp"

namespace foxgrid::detail::fox {

// The tiles of A or B, found by their place in the product, however the factor is transposed.
class FactorTiles {
 public:
  // `outer` is the tiling of m or n, and `inner` that of k. A tile's stored columns are cut into
  // `pieces`, so that each piece of a packed tile is one message.
  FactorTiles(const FactorShape& shape, const Tiling& outer, const Tiling& inner,
              int reals_per_entry, IndexLists& lists, int pieces = 1, int own_piece = 0)
      : k_is_rows_(shape.k_is_rows) {
    Tiling cols = k_is_rows_ ? outer : inner;
    cols.pieces = pieces;
    cols.own_piece = own_piece;
    tiles_ = MatrixTiles(k_is_rows_ ? inner : outer, cols, shape.layout, reals_per_entry, lists);
  }

  [[nodiscard]] Tile at(int outer_part, std::int64_t tile, int k_part, std::int64_t panel,
                        int piece = 0) const {
    if (k_is_rows_)
      return {&tiles_.rows.at(k_part, panel), &tiles_.cols.at(outer_part, tile, piece)};
    return {&tiles_.rows.at(outer_part, tile), &tiles_.cols.at(k_part, panel, piece)};
  }

 private:
  bool k_is_rows_;
  MatrixTiles tiles_;
};

}  // namespace foxgrid::detail::fox
