#pragma once

#include <optional>

#include "sparse/device_halo.hpp"

namespace foxgrid::detail {

// R A P, where R has the shape of P's transpose. It keeps R, P and all that follows from A's
// pattern, so that new values of A cost only arithmetic. All calls but the accessors are
// collective.
class GalerkinProduct {
 public:
  // Counts the terms of each of its two products before it forms that, and gives up if there are
  // more than `most_terms` blocks on all ranks together.
  static std::optional<GalerkinProduct> plan(const SetupSite& site, const DeviceBlocks& r,
                                             const DevicePattern& a, const DeviceBlocks& p,
                                             std::int64_t most_terms = INT64_MAX);

  [[nodiscard]] const DeviceBlocks& restrictor() const { return r_; }
  [[nodiscard]] const DeviceBlocks& prolongator() const { return p_; }
  [[nodiscard]] const DevicePattern& pattern() const { return result_; }

  // For a matrix with the pattern that it was planned for.
  [[nodiscard]] DeviceBlocks of(const SetupSite& site, const DeviceBlocks& a) const;

 private:
  GalerkinProduct(const SetupSite& site, DeviceBlocks r, DeviceBlocks p, RowHalo of_a, RowHalo of_p,
                  DevicePattern ra, DevicePattern rap);

  DeviceBlocks r_;
  DeviceBlocks p_;
  RowHalo of_a_;
  RowHalo of_p_;
  SharedList<const double> fetched_of_p_;
  RowsWithGhosts rows_of_p_;
  DevicePattern ra_;
  DevicePattern rap_;     // in the numbering of P's rows and their halo
  DevicePattern result_;  // the same, with only the ghosts that it uses
};

}  // namespace foxgrid::detail
