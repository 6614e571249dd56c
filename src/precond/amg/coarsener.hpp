#pragma once

#include <memory>

#include "precond/amg/prolongator.hpp"
#include "sparse/galerkin_product.hpp"

namespace foxgrid::detail {

struct Transfer {
  std::shared_ptr<GalerkinProduct> product;  // null if the level does not coarsen
  double overcorrection = 1;
};

struct NextLevel {
  Transfer transfer;
  DeviceBlocks a = {};
};

// Chooses the transfers from each level to the next, from the finest down. If smoothed ones would
// need many times the finest level's work or memory, that level and those below it get unsmoothed
// ones, which never do. The calls are collective.
class Coarsener {
 public:
  // Collective.
  Coarsener(const SetupSite& site, const DeviceBlocks& finest, Modes modes);

  // `largest` is about the largest eigenvalue of D^-1 A.
  NextLevel symmetric(const DeviceBlocks& a, const SharedList<const double>& inverse_diagonal,
                      double largest);
  NextLevel nonsymmetric(const DeviceBlocks& a, const BlockMatrix& on_host,
                         const SharedList<const double>& inverse_diagonal);

 private:
  template <class Coarsen>
  NextLevel plan(const DeviceBlocks& a, const LevelMatrix& level, std::int64_t most_blocks,
                 const Coarsen& coarsen);

  const SetupSite& site_;
  Modes modes_;
  // On all ranks.
  std::int64_t most_terms_;   // of one product
  std::int64_t values_left_;  // for all coarser levels together
  std::int64_t finest_blocks_;
  GraphTraits traits_;
  int depth_ = 0;  // of the level at hand
};

}  // namespace foxgrid::detail
