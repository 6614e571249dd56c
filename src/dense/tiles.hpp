// A tile is the piece of a matrix that a rank works on at one time. The work may be dealt out in
// another way than the matrix is stored, so these classes record who stores what of each tile.
//
// A complex matrix is taken as a real one with twice the rows: axes and tilings count entries, and
// what is recorded counts real numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dense/block_cyclic.hpp"
#include "dense/index_lists.hpp"

namespace foxgrid::detail {

// How the work on the rows or the columns is divided: among the parts of `work`, then each part's
// indices into tiles of `width`, and each tile into `pieces`.
struct Tiling {
  Axis work;
  std::int64_t width = 1;
  // If given, a tile's indices are sorted by their owners here, so that each has one run of it.
  std::optional<Axis> order = {};
  int pieces = 1;
  int own_piece = 0;
  bool visits_all_parts = false;  // whether this rank works on every part in turn, or on its own
  // With `order`, a tile takes its indices evenly from all their owners, not one after another.
  bool mixes_owners = false;
  std::int64_t offset = 0;  // the first tile is this much narrower

  // Every part has this many tiles, of which the last ones may be empty.
  [[nodiscard]] std::int64_t count() const { return ceil_div(work.largest() + offset, width); }
  // In the part's local indices, or, if owners are mixed, in the order in which those are taken.
  [[nodiscard]] Range tile(int part, std::int64_t number) const {
    return overlap({number * width - offset, (number + 1) * width - offset},
                   {0, work.at(part).count()});
  }
  [[nodiscard]] Range own_tile(std::int64_t number) const { return tile(work.own, number); }
};

// The rows or the columns of a tile.
struct TileSide {
  std::int64_t size = 0;
  // The local indices of those that this rank stores, in the tile's order.
  IndexLists::Handle stored;
  // For each part of the stored axis, the positions in the tile of the indices that it stores.
  // Only the tiles that this rank works on have them.
  std::vector<IndexLists::Handle> positions;

  [[nodiscard]] bool is_stored_as_a_run() const { return stored.is_run && stored.count == size; }
};

// Borrows its sides. A rank with no work has none.
struct Tile {
  const TileSide* rows = nullptr;
  const TileSide* cols = nullptr;

  [[nodiscard]] bool exists() const { return rows != nullptr; }
};

// The sides of all ranks' tiles along one axis, which must not be empty.
class AxisTiles {
 public:
  AxisTiles() = default;
  AxisTiles(const Tiling& tiling, const Axis& stored, int reals_per_index, IndexLists& lists);

  [[nodiscard]] const TileSide& at(int part, std::int64_t number, int piece = 0) const {
    return sides_[(part * count_ + number) * pieces_ + piece];
  }
  [[nodiscard]] const TileSide& of_rank(int rank, std::int64_t number) const {
    return at(work_.part_of(rank), number);
  }

  // The most indices that this rank stores of any tile.
  [[nodiscard]] std::int64_t most_stored() const;
  // The most indices of one of this rank's tiles that any one part stores.
  [[nodiscard]] std::int64_t most_from_one_part() const;

 private:
  Axis work_;
  std::int64_t count_ = 0;
  int pieces_ = 1;
  std::vector<TileSide> sides_;
};

struct MatrixTiles {
  MatrixTiles() = default;
  MatrixTiles(const Tiling& of_rows, const Tiling& of_cols, const BlockCyclic& stored,
              int reals_per_entry, IndexLists& lists)
      : rows(of_rows, stored.rows, reals_per_entry, lists), cols(of_cols, stored.cols, 1, lists) {}
  // One tile for each rank: its part of `work`.
  MatrixTiles(const BlockCyclic& work, const BlockCyclic& stored, int reals_per_entry,
              IndexLists& lists)
      : MatrixTiles({work.rows, work.rows.largest()}, {work.cols, work.cols.largest()}, stored,
                    reals_per_entry, lists) {}

  [[nodiscard]] Tile tile_of(int rank, std::int64_t i = 0, std::int64_t j = 0) const {
    return {&rows.of_rank(rank, i), &cols.of_rank(rank, j)};
  }

  AxisTiles rows;
  AxisTiles cols;
};

}  // namespace foxgrid::detail
