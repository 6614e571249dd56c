// Groups the nodes of a level into the nodes of the next.
#pragma once

#include "sparse/device_halo.hpp"

namespace foxgrid::detail {

// A level's matrix, with what every part of its coarsening needs.
struct LevelMatrix {
  // Collective. The inverse is that of the rank's single rows.
  LevelMatrix(const SetupSite& site, DeviceBlocks matrix, SharedList<const double> inverse)
      : a(std::move(matrix)),
        inverse_diagonal(std::move(inverse)),
        halo(site, a.cols, a.numbering) {}

  DeviceBlocks a;
  SharedList<const double> inverse_diagonal;
  DeviceHalo halo;
};

struct Aggregates {
  // Numbered over all ranks, in the order of their roots. The gaps beside the ghosts hold
  // no_aggregate.
  HaloList<std::int64_t> of_node;
  RowPartition roots;                  // by the ranks that have them
  SharedList<std::uint8_t> is_strong;  // of each block of the matrix
};

// Which links of a scalar matrix are strong. Sizes are squares, once the diagonal is scaled to 1.
struct ScalarStrength {
  double least_share = 1.0 / 4;  // of the heaviest at a link's ends, as for blocks
  // A positive entry cancels the negative ones of about its size, as across a stretched element.
  bool cancels = false;
  // Given the mode, stiff nodes become roots before their softer neighbours do.
  SharedList<const double> mode = {};
};

// Collective. The result borrows the level's halo. A matrix that is not symmetric comes with its
// transpose, on the same pattern.
Aggregates aggregate(const SetupSite& site, const LevelMatrix& level,
                     const ScalarStrength& strength = {}, const DeviceBlocks* transpose = nullptr);

// Collective. Gives the roots their numbers, and no other node an aggregate. The list has a 0 or a
// 1 for each node, and one more place. It is overwritten.
void number_roots(const SetupSite& site, const LevelMatrix& level,
                  const SharedList<std::int64_t>& is_root, Aggregates& aggregates);

}  // namespace foxgrid::detail
