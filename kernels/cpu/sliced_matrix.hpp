// A rank's leaves in the sliced layout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cpu/leaf_kernels.hpp"

namespace foxgrid::detail::cpu {

template <class T>
struct SlicedMatrix final : DeviceMatrix {
  Leaves rows;
  std::vector<std::int32_t> order;
  std::vector<SlicedLeaf> leaves;
  std::vector<std::int64_t> value_starts{slice_height<T>};
  std::vector<std::int64_t> cost_before{0};   // each position: bytes moved, vectors included
  std::vector<std::int64_t> reach_before{0};  // in leaves: how far the products up to it read x
  std::int64_t matrix_bytes = 0;
  bool is_prefetched = false;
  std::vector<Buffer<std::byte>> lists;  // of the leaves
  Buffer<T> values;
  Buffer<std::int64_t> starts;  // of the rows among the given values, if it is updatable

  [[nodiscard]] std::int64_t bytes() const override { return matrix_bytes; }

  [[nodiscard]] const T* values_of(std::int32_t leaf) const {
    return values.span().data() + value_starts[leaf];
  }

  // The start of the next leaf's lists, and the leaf after that, which says where its own lie.
  [[gnu::always_inline]] void prefetch_lists(std::int64_t position) const {
    if (position + 2 >= std::ssize(order)) return;
    prefetch_lines(&leaves[order[position + 2]], offsetof(SlicedLeaf, has_gaps) + 64);
    const SlicedLeaf& next = leaves[order[position + 1]];
    const auto start_of = [](const auto& list) {
      return std::min<std::int64_t>(std::ssize(std::as_bytes(std::span(list))),
                                    list_prefetch_distance);
    };
    prefetch_lines(next.runs.data(), start_of(next.runs));
    prefetch_lines(next.shared.data(), start_of(next.shared));
    prefetch_lines(next.in_window.data(), start_of(next.in_window));
    prefetch_lines(next.narrow.data(), start_of(next.narrow));
    prefetch_lines(next.wide.data(), start_of(next.wide));
    prefetch_lines(next.sorted_place.data(), start_of(next.sorted_place));
  }

  [[nodiscard]] std::int64_t cost(Range positions) const {
    return cost_before[positions.last] - cost_before[positions.first];
  }

  // A thread's part of some positions, balanced by cost.
  [[nodiscard]] Range share(Range positions, int thread, int threads) const {
    if (threads == 1) return positions;
    const Range part = even_share(cost(positions), thread, threads);
    const auto position_at = [&](std::int64_t spent) {
      return std::lower_bound(cost_before.begin(), cost_before.end(),
                              cost_before[positions.first] + spent) -
             cost_before.begin();
    };
    return {position_at(part.first), position_at(part.last)};
  }
};

}  // namespace foxgrid::detail::cpu
