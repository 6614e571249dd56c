// Between a matrix of single rows and one of nodes, in a site's memory. All of it is collective.
#pragma once

#include "sparse/device_blocks.hpp"

namespace foxgrid::detail {

// How the entries of a square matrix, whose ranks have whole nodes, fall into blocks.
class NodeBlocks {
 public:
  template <class T>
  NodeBlocks(const SetupSite& site, const DeviceRows<T>& a, int block, bool drops_zeros = false);

  [[nodiscard]] const DevicePattern& pattern() const { return pattern_; }
  // `factor` times the matrix. Unless zeros were dropped, any with its pattern will do.
  template <class T>
  [[nodiscard]] DeviceBlocks of(const SetupSite& site, const DeviceRows<T>& a, double factor) const;

 private:
  template <class T>
  [[nodiscard]] RowsOfNodes<T> view(const DeviceRows<T>& a) const;

  int block_;
  bool drops_zeros_;
  SharedList<PlaceInNode> places_;  // of all columns, from the lowest ghost on
  DevicePattern pattern_;
};

// Every entry of every block, rounded to T.
template <class T>
DeviceRows<T> single_rows(const SetupSite& site, const DeviceBlocks& a);
// The values of those alone.
template <class T>
SharedList<const T> single_values(const SetupSite& site, const DeviceBlocks& a);

}  // namespace foxgrid::detail
