#pragma once

#include <optional>

#include "sparse/device_halo.hpp"

namespace foxgrid::detail {

// In blocks, on all ranks together.
struct ProductLimits {
  std::int64_t terms = INT64_MAX;  // of R A, and of that times P
  std::int64_t blocks = INT64_MAX;
};

// R A P, where R has the shape of P's transpose. It keeps R, P and all that follows from A's
// pattern, so that new values of A cost only arithmetic. All calls but the accessors are
// collective.
class GalerkinProduct {
 public:
  GalerkinProduct(const SetupSite& site, DeviceBlocks r, const DevicePattern& a, DeviceBlocks p);

  [[nodiscard]] const DeviceBlocks& restrictor() const { return r_; }
  [[nodiscard]] const DeviceBlocks& prolongator() const { return p_; }

  // For a matrix with that pattern. It counts terms before it spends memory on them, and gives up
  // beyond the limits.
  std::optional<DeviceBlocks> of(const SetupSite& site, const DeviceBlocks& a,
                                 ProductLimits limits = {});
  // The same, but quicker where the device can do without the patterns, which a later product must
  // then find.
  std::optional<DeviceBlocks> first_of(const SetupSite& site, const DeviceBlocks& a,
                                       ProductLimits limits = {});

 private:
  struct Patterns {
    DevicePattern ra;
    DevicePattern rap;     // in the numbering of P's rows and their halo
    DevicePattern result;  // the same, with only the ghosts that it uses
  };

  [[nodiscard]] std::optional<Patterns> find_patterns(const SetupSite& site, const DevicePattern& a,
                                                      ProductLimits limits) const;

  DeviceBlocks r_;
  DeviceBlocks p_;
  RowHalo of_a_;
  RowHalo of_p_;
  SharedList<const double> fetched_of_p_;
  RowsWithGhosts rows_of_p_;
  std::optional<Patterns> patterns_;
};

}  // namespace foxgrid::detail
