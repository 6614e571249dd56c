// A matrix's two triangles in an order by colours, on the host, for sweeps and incomplete factors.
//
// The vectors that they work on are held colour after colour, each with margins for its own ghosts.
// A row's entries rise by their places there, so by colour and then by global column, whatever the
// ranks.
#pragma once

#include <array>
#include <vector>

#include "mpi/ghosts.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Its values are in the precision U.
template <class U>
struct ColouredTriangles {
  enum Side { lower, upper };

  struct Colour {
    RowPartition rows;         // single ones
    LocalNumbering numbering;  // of those
    std::int64_t first_place;  // of this rank's
    Range nodes;               // this rank's, in `order`
  };

  // Collective. The diagonal blocks are left out.
  ColouredTriangles(const Runtime& runtime, const BlockMatrix& a, const HaloPlan& halo,
                    const std::vector<std::int32_t>& colours_of_nodes);

  [[nodiscard]] Range entries(Side side, std::int64_t position) const {
    return {starts[side][position], starts[side][position + 1]};
  }

  int block;
  std::vector<Colour> colours;
  std::int64_t length = sum_lanes;  // of a vector; no row has the first few places
  WithGhosts<std::int32_t> places;  // of each node's first row, by the matrix's local columns
  std::vector<std::int32_t> order;  // this rank's nodes, by their places

  // The blocks of L, in that order of nodes, and then those of U.
  std::array<std::vector<std::int64_t>, 2> starts;
  std::vector<std::int32_t> columns;  // places
  std::vector<U> values;

 private:
  void lay_out(const Runtime& runtime, const BlockMatrix& a, const HaloPlan& halo,
               const std::vector<std::int32_t>& colours_of_nodes);
  void sort_entries(const BlockMatrix& a);
};

}  // namespace foxgrid::detail
