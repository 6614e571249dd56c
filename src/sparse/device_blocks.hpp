// Distributed sparse matrices in a site's memory, for set-up's kernels. Copies share their lists.
// Every row is sorted, and no result depends on the partitions.
#pragma once

#include "sparse/block_matrix.hpp"
#include "sparse/setup_site.hpp"

namespace foxgrid::detail {

struct DevicePattern {
  RowPartition rows;
  RowPartition cols;
  LocalNumbering numbering = {};
  SharedList<const std::int64_t> starts = {};
  SharedList<const std::int32_t> columns = {};  // local

  [[nodiscard]] std::int64_t local_rows() const { return starts.size() - 1; }
  [[nodiscard]] BlockRows graph() const { return {starts.data(), columns.data()}; }
};

// Of single values.
template <class T>
struct DeviceRows : DevicePattern {
  SharedList<const T> values = {};
};

// Of small dense blocks. Its rows and columns are nodes.
struct DeviceBlocks : DevicePattern {
  int height = 1;
  int width = 1;
  SharedList<const double> values = {};

  [[nodiscard]] std::int64_t block_values() const { return std::int64_t{height} * width; }
  [[nodiscard]] BlockRows view() const {
    return {starts.data(), columns.data(), values.data(), height, width};
  }
  [[nodiscard]] std::int64_t bytes() const {
    return columns.span().bytes() + values.span().bytes();
  }
};

// Collective. A CPU borrows the matrix's lists, and a GPU gets copies.
template <class T>
DeviceRows<T> on_site(const SetupSite& site, const RowMatrix<T>& a);
DeviceBlocks on_site(const SetupSite& site, const BlockMatrix& a);
// Collective.
BlockMatrix on_host(const SetupSite& site, const DeviceBlocks& a);

// Collective.
DeviceBlocks transposed(const SetupSite& site, const DeviceBlocks& a);

// The rest is not collective.

// Rows that were made with room to spare: row i begins at starts[i * stride].
struct LooseRows {
  const std::int64_t* starts;  // null if each has room for one entry
  const std::int32_t* columns;
  const double* values = nullptr;  // null for a pattern
  std::int64_t stride = 1;
  bool is_unsorted = false;  // only if they are short, and have at most one value to an entry
};

// Gives the matrix these rows. `counts` has their lengths and one more place, and becomes its
// starts.
void pack_rows(const SetupSite& site, LooseRows from, const SharedList<std::int64_t>& counts,
               DeviceBlocks& to);

// The listed rows alone, in a matrix that has no partitions.
DeviceBlocks listed_rows(const SetupSite& site, const DeviceBlocks& a,
                         const SharedList<const std::int32_t>& rows);

SharedList<const std::int32_t> rows_that_need_ghosts(const SetupSite& site, const DevicePattern& a);

// To a numbering with the same own columns, and at least the ghosts in use.
void renumber(const SetupSite& site, DevicePattern& a, const LocalNumbering& numbering);
void drop_unused_ghosts(const SetupSite& site, DevicePattern& a);

}  // namespace foxgrid::detail
