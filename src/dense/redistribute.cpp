#include "dense/redistribute.hpp"

#include "dense/redistributor.hpp"

namespace foxgrid::detail {

template <class T>
GridMatrix<T> redistributed(Runtime& runtime, GridView<const T> from, bool transposed,
                            const BlockCyclic& layout) {
  GridMatrix<T> to(runtime, layout);
  if (layout.rows.size == 0 || layout.cols.size == 0) return to;

  Stream& on = runtime.compute();
  IndexLists lists;
  MatrixTiles tiles;
  Buffer<T> outgoing;
  Buffer<T> incoming;
  agree(runtime.comm(), [&] {
    tiles = MatrixTiles(transposed ? layout.transposed() : layout, from.layout, 1, lists);
    lists.upload(runtime.device(), on);
    const auto& [rows, cols] = tiles;
    outgoing = Buffer<T>(runtime.device(), rows.most_stored() * cols.most_stored());
    incoming = Buffer<T>(runtime.device(), rows.most_from_one_part() * cols.most_from_one_part());
  });

  Redistributor<T> redistributor(runtime, lists, outgoing.span(), incoming.span());
  const auto tile_of_rank = [&](int rank) { return tiles.tile_of(rank); };
  if (transposed) {
    redistributor.fetch_transposed(from, tile_of_rank, to.view().local, on);
  } else {
    redistributor.fetch(from, tile_of_rank, to.view().local, on);
  }
  on.synchronize();
  return to;
}

template GridMatrix<float> redistributed(Runtime&, GridView<const float>, bool, const BlockCyclic&);
template GridMatrix<double> redistributed(Runtime&, GridView<const double>, bool,
                                          const BlockCyclic&);

}  // namespace foxgrid::detail
