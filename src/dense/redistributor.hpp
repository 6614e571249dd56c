// The redistribution of dense matrices: it moves tiles between the ranks that store them and the
// ranks that work on them. A whole matrix changes its layout as one tile for each rank.
//
// In round d of an exchange, each rank sends to the rank d above it and receives from the one d
// below. So a rank holds only two messages at a time.
#pragma once

#include <functional>
#include <optional>

#include "dense/grid_matrix.hpp"
#include "dense/tiles.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/library_kernels.hpp"

namespace foxgrid::detail {

using TileOfRank = std::function<Tile(int rank)>;

// The tile where it is stored, if this rank has all of it, in order.
template <class T>
std::optional<MatrixView<T>> tile_in_place(MatrixView<T> local, const Tile& tile) {
  if (!tile.exists()) return MatrixView<T>();
  const TileSide& rows = *tile.rows;
  const TileSide& cols = *tile.cols;
  const bool is_empty = rows.size == 0 || cols.size == 0;
  if (!is_empty && !(rows.is_stored_as_a_run() && cols.is_stored_as_a_run())) return std::nullopt;
  return submatrix(local, {rows.stored.first, rows.stored.first + rows.size},
                   {cols.stored.first, cols.stored.first + cols.size});
}

// T is float or double. Every call queues its work on the stream.
template <class T>
class Redistributor {
 public:
  // Borrows all. The lists are those of the tiles, and must be uploaded before anything moves.
  // For a fetch, each buffer must hold the largest message that goes its way; for an add, any.
  Redistributor(Runtime& runtime, const IndexLists& lists, DeviceSpan<T> outgoing,
                DeviceSpan<T> incoming);

  // Copies what this rank stores of a tile.
  void pack(MatrixView<const T> local, const Tile& tile, MatrixView<T> to, Stream& on);
  // Collective. Every rank gets its tile in `to`, unless it gives none as the tile is in place.
  void fetch(const GridView<const T>& from, const TileOfRank& tile_of_rank,
             std::optional<MatrixView<T>> to, Stream& on);
  // Collective. Every rank gets the transpose of its tile.
  void fetch_transposed(const GridView<const T>& from, const TileOfRank& tile_of_rank,
                        MatrixView<T> to, Stream& on);
  // Collective. Every rank adds `from` to its tile, in each replica. It gives none if it has
  // worked in place. The library kernels must be prepared for products.
  void add(std::optional<MatrixView<const T>> from, const TileOfRank& tile_of_rank,
           const GridView<T>& to, Stream& on);

 private:
  // Some rows and columns of a local matrix.
  template <class Value>
  struct Selection {
    MatrixView<Value> matrix;
    Indices rows;
    Indices cols;

    [[nodiscard]] bool empty() const { return rows.count == 0 || cols.count == 0; }
    [[nodiscard]] bool is_block() const { return rows.is_run() && cols.is_run(); }
    [[nodiscard]] bool is_flat() const { return is_block() && rows.count == matrix.stride(); }
    [[nodiscard]] MatrixView<Value> block() const {
      return submatrix(matrix, {rows.first, rows.first + rows.count},
                       {cols.first, cols.first + cols.count});
    }
  };
  // What becomes of the values that arrive.
  enum class Arrival { copy, transpose, add };

  void fetch_as(Arrival arrival, const GridView<const T>& from, const TileOfRank& tile_of_rank,
                std::optional<MatrixView<T>> to, Stream& on);
  // What this rank stores of any rank's tile.
  template <class Value>
  [[nodiscard]] Selection<Value> stored_part(MatrixView<Value> local, const Tile& tile) const;
  // The part of this rank's tile, which lies in `values`, that `peer` stores.
  template <class Value>
  [[nodiscard]] Selection<Value> peers_part(std::optional<MatrixView<Value>> values,
                                            const Tile& tile, const BlockCyclic& layout,
                                            int peer) const;
  // Sends one selection and receives the other. A rank's own goes straight across.
  void send_and_receive(const Selection<const T>& out, int receiver, const Selection<T>& in,
                        int sender, Arrival arrival, Stream& on);
  void unpack(MatrixView<const T> message, const Selection<T>& to, Arrival arrival, Stream& on);
  template <class Value>
  MatrixView<T> packed(const Selection<Value>& from, DeviceSpan<T> buffer, Stream& on);

  Runtime& runtime_;
  DenseKernels<T>& dense_;
  LibraryKernels<T>& library_;
  const IndexLists& lists_;
  DeviceSpan<T> outgoing_;
  DeviceSpan<T> incoming_;
};

}  // namespace foxgrid::detail
