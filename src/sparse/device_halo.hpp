// Halos of values and of rows in a site's memory, for set-up's kernels.
#pragma once

#include "sparse/device_blocks.hpp"

namespace foxgrid::detail {

class DeviceHalo {
 public:
  // Collective.
  DeviceHalo(const SetupSite& site, const RowPartition& rows, const LocalNumbering& numbering);

  [[nodiscard]] const LocalNumbers& numbers() const { return numbers_; }
  [[nodiscard]] const HaloPlan& plan() const { return plan_; }
  [[nodiscard]] const SharedList<const std::int32_t>& sent_rows() const { return sent_rows_; }

  // Collective. `items` is the rank's first, and `packed` has room for those that it sends.
  void fill(const SetupSite& site, unsigned char* items, std::int64_t item_bytes,
            const SharedList<unsigned char>& packed) const;

 private:
  HaloPlan plan_;
  LocalNumbers numbers_;
  SharedList<const std::int32_t> sent_rows_;
};

// `width` values for each own item and each ghost, by local number. It borrows the halo.
template <class V>
class HaloList {
 public:
  HaloList() = default;
  // Uninitialised.
  HaloList(const SetupSite& site, const DeviceHalo& halo, std::int64_t width = 1)
      : halo_(&halo),
        width_(width),
        all_(site.make<V>((std::int64_t{halo.numbers().end()} - halo.numbers().first()) * width)),
        packed_(site.make<unsigned char>(halo.sent_rows().size() * item_bytes())) {}

  // The rank's first.
  [[nodiscard]] V* data() const { return own().data(); }
  [[nodiscard]] SharedList<V> own() const {
    return all_.part(-halo_->numbers().first() * width_, halo_->numbers().own * width_);
  }
  // With the gaps before and after those.
  [[nodiscard]] const SharedList<V>& all() const { return all_; }

  // Collective. Gives each ghost its owner's values.
  void fill(const SetupSite& site) const {
    halo_->fill(site, reinterpret_cast<unsigned char*>(data()), item_bytes(), packed_);
  }

 private:
  [[nodiscard]] std::int64_t item_bytes() const { return width_ * std::int64_t{sizeof(V)}; }

  const DeviceHalo* halo_ = nullptr;
  std::int64_t width_ = 1;
  SharedList<V> all_;
  SharedList<unsigned char> packed_;
};

// Collective. A copy of the rank's own values, and those of its ghosts.
HaloList<double> with_ghosts(const SetupSite& site, const DeviceHalo& halo,
                             const SharedList<const double>& own, std::int64_t width = 1);

// The rows of a right factor that the columns of a left one name, with their columns in one
// numbering. It is planned from the patterns, and keeps no list of the factor's.
class RowHalo {
 public:
  // Collective.
  RowHalo(const SetupSite& site, const LocalNumbering& left, const DevicePattern& right);

  [[nodiscard]] const LocalNumbering& numbering() const { return numbering_; }
  [[nodiscard]] RowsWithGhosts pattern(const DevicePattern& right) const;
  // Collective. Fetches the values of the other ranks' rows, which `fetched` then holds.
  RowsWithGhosts rows(const SetupSite& site, const DeviceBlocks& right,
                      SharedList<const double>& fetched) const;

 private:
  DeviceHalo halo_;
  LocalNumbering numbering_;
  std::vector<Parcel> sent_entries_;
  std::vector<Parcel> received_entries_;
  SharedList<const std::int32_t> renumbered_;  // the factor's columns, if they differ
  SharedList<const std::int64_t> ghost_starts_;
  SharedList<const std::int32_t> ghost_columns_;
};

}  // namespace foxgrid::detail
