// Each entry of a square pattern beside its mirror, so that new values are compared in one pass.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/scatter.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

class MirrorPairs {
 public:
  // Collective.
  MirrorPairs(const Runtime& runtime, const RowPattern& a);

  // Collective. The largest |A(i,j) - A(j,i)| among this rank's pairs, for finite values.
  template <class T>
  [[nodiscard]] T largest_difference(const HostLists& lists, std::span<const T> values) const {
    const std::vector<T> mirrors = far_mirrors_.forward(values);
    T largest = 0;
    for (std::size_t i = 0; i < far_.size(); ++i)
      largest = std::max(largest, std::abs(values[far_[i]] - mirrors[i]));
    for (const std::int32_t entry : unpaired_) largest = std::max(largest, std::abs(values[entry]));
    std::mutex merging;
    lists.share(std::ssize(near_), std::ssize(near_) * 24, [&](Range own) {
      const auto of_pair = [&](std::int64_t i) {
        return std::abs(values[near_[i][0]] - values[near_[i][1]]);
      };
      // Two chains of comparisons, as one would be slower than the loads.
      std::array<T, 2> most{};
      for (std::int64_t i = own.first; i < own.last; i += 2)
        most = {std::max(most[0], of_pair(i)),
                std::max(most[1], of_pair(std::min(i + 1, own.last - 1)))};
      const std::lock_guard lock(merging);
      largest = std::max({largest, most[0], most[1]});
    });
    return largest;
  }

 private:
  std::vector<std::array<std::int32_t, 2>> near_;  // both on this rank
  std::vector<std::int32_t> far_;
  ScatterPlan far_mirrors_;
  std::vector<std::int32_t> unpaired_;
};

}  // namespace foxgrid::detail
