// Each entry of a square pattern beside its mirror, so that new values are compared in one pass.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "mpi/scatter.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

class MirrorPairs {
 public:
  // Collective.
  MirrorPairs(const Runtime& runtime, const RowPattern& a);

  // Collective. The largest |A(i,j) - A(j,i)| among this rank's pairs, for finite values.
  template <class T>
  [[nodiscard]] T largest_difference(std::span<const T> values) const {
    const std::vector<T> mirrors = far_mirrors_.forward(values);
    // Two chains of comparisons, as one would be slower than the loads.
    std::array<T, 2> largest{};
    const auto keep = [&](std::size_t chain, T difference) {
      largest[chain] = std::max(largest[chain], std::abs(difference));
    };
    const auto of_pair = [&](std::size_t i) { return values[near_[i][0]] - values[near_[i][1]]; };
    for (std::size_t i = 0; i + 1 < near_.size(); i += 2) {
      keep(0, of_pair(i));
      keep(1, of_pair(i + 1));
    }
    if (!near_.empty()) keep(0, of_pair(near_.size() - 1));
    for (std::size_t i = 0; i < far_.size(); ++i) keep(0, values[far_[i]] - mirrors[i]);
    for (const std::int32_t entry : unpaired_) keep(0, values[entry]);
    return std::max(largest[0], largest[1]);
  }

 private:
  std::vector<std::array<std::int32_t, 2>> near_;  // both on this rank
  std::vector<std::int32_t> far_;
  ScatterPlan far_mirrors_;
  std::vector<std::int32_t> unpaired_;
};

}  // namespace foxgrid::detail
