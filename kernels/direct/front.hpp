// A frontal matrix of the multifrontal method, and one rank's part of it.
//
// A front is cut into square tiles, which are dealt out cyclically over a process grid. Only the
// tiles on and below the diagonal are stored, a panel for each column of tiles. An LU has a second
// side, which holds the upper triangle transposed, in the same way. The tiles depend on the front
// alone, so the grid changes no sum.
#pragma once

#include <cstdint>

#include "kernels/base/portable.hpp"

namespace foxgrid::detail {

// It holds whole register tiles of the matrix product, on every instruction set.
inline constexpr int front_tile = 96;

// One of `count` processes that take tiles in turn.
struct Cyclic {
  int count = 1;
  int index = 0;

  [[nodiscard]] FOXGRID_HOST_DEVICE int owner(int tile) const {
    return count == 1 ? 0 : tile % count;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE bool owns(int tile) const { return owner(tile) == index; }
  [[nodiscard]] FOXGRID_HOST_DEVICE int owned_before(int tile) const {
    return count == 1 ? tile : (tile + count - 1 - index) / count;
  }
  // The first own tile that is not before this one.
  [[nodiscard]] FOXGRID_HOST_DEVICE int next_from(int tile) const {
    return owned_before(tile) * count + index;
  }
};

// The first tile is the short one among the pivots', so that their last ends with them.
struct FrontShape {
  int pivots = 0;
  int order = 0;  // the pivots and the border
  int sides = 1;
  Cyclic rows = {};
  Cyclic cols = {};

  [[nodiscard]] FOXGRID_HOST_DEVICE int pivot_tiles() const {
    return (pivots + front_tile - 1) / front_tile;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE int tiles() const { return tile_of(order - 1) + 1; }
  [[nodiscard]] FOXGRID_HOST_DEVICE int tile_of(int i) const { return (i + gap()) / front_tile; }
  [[nodiscard]] FOXGRID_HOST_DEVICE int start(int tile) const {
    const int first = tile * front_tile - gap();
    return first < 0 ? 0 : (first < order ? first : order);
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE int width(int tile) const {
    return start(tile + 1) - start(tile);
  }

  // This rank's rows in the tiles before one.
  [[nodiscard]] FOXGRID_HOST_DEVICE int rows_before(int tile) const {
    if (rows.count == 1 || tile == 0) return start(tile);
    const int before = rows.owned_before(tile) * front_tile - (rows.index == 0 ? gap() : 0);
    return tile > 1 && rows.owns(tile - 1) ? before - front_tile + width(tile - 1) : before;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE int local_rows() const { return rows_before(tiles()); }
  [[nodiscard]] FOXGRID_HOST_DEVICE int local_row(int i) const {
    return rows.count == 1 ? i : rows_before(tile_of(i)) + i - start(tile_of(i));
  }

  // Values in this rank's panels from `first` up to `last`.
  [[nodiscard]] FOXGRID_HOST_DEVICE std::int64_t panel_values(int first, int last) const {
    const int all_rows = local_rows();
    std::int64_t values = 0;
    for (int tile = cols.next_from(first); tile < last; tile += cols.count)
      values += std::int64_t{all_rows - rows_before(tile)} * width(tile);
    return sides * values;
  }
  [[nodiscard]] std::int64_t factor_values() const { return panel_values(0, pivot_tiles()); }
  [[nodiscard]] std::int64_t contribution_values() const {
    return panel_values(pivot_tiles(), tiles());
  }

 private:
  [[nodiscard]] FOXGRID_HOST_DEVICE int gap() const { return pivot_tiles() * front_tile - pivots; }
};

// This rank's rows of a column of tiles, from the diagonal down. Each side is column-major.
template <class T>
struct FrontPanel {
  T* values;
  int top;  // the local row that it starts at
  int height;
  int width;
  int diagonal_rows;  // the width if this rank has the diagonal tile, and else 0

  [[nodiscard]] FOXGRID_HOST_DEVICE T* column(int side, int j) const {
    return values + std::int64_t{side * width + j} * height;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE int rows_below() const { return height - diagonal_rows; }
  [[nodiscard]] FOXGRID_HOST_DEVICE T* below(int side) const {
    return column(side, 0) + diagonal_rows;
  }
};

// A diagonal tile is factored as P'LDUQ', with unit triangles. This is a row of P, D and Q.
template <class T>
struct Pivot {
  T value;  // as it was found; a 2 x 2 pivot has one of each sign
  // D^-1 has these two on the diagonal and in the column `partner`, which for a 1 x 1 pivot is its
  // own.
  T inverse;
  T coupling;
  std::int16_t partner;
  std::int16_t from[2];  // the tile's row and column that it was taken from
};

template <class T>
struct Front {
  FrontShape shape;
  T* factor;  // the pivots' panels
  Pivot<T>* pivots;
  T* contribution = nullptr;  // the other panels, which pass to the parent

  // Of a tile in this rank's process column, or of its like in the same process row.
  [[nodiscard]] FOXGRID_HOST_DEVICE FrontPanel<T> panel_at(int tile, T* values) const {
    const int top = shape.rows_before(tile);
    return {values, top, shape.local_rows() - top, shape.width(tile),
            shape.rows.owns(tile) ? shape.width(tile) : 0};
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE FrontPanel<T> panel(int tile) const {
    const int first = shape.pivot_tiles();
    return panel_at(tile, tile < first ? factor + shape.panel_values(0, tile)
                                       : contribution + shape.panel_values(first, tile));
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE Pivot<T>* pivots_of(int tile) const {
    return pivots + shape.start(tile);
  }
};

}  // namespace foxgrid::detail
