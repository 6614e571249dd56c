// The columns of one slice's blocks, and the steps that could take them without a list.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "kernels/cpu/interleave.hpp"
#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {

template <class T>
class SliceColumns {
 public:
  static constexpr std::int64_t height = slice_height<T>;

  std::array<Range, height> nodes;  // in the list
  std::int64_t width = 0;           // of the longest node
  std::int64_t blocks = 0;
  std::int32_t low = 0;
  std::int32_t high = 0;

  // Of each step that was found: the column that it counts from, which nodes take part, and in a
  // window their places.
  std::vector<std::int32_t> step_columns;
  std::vector<std::uint16_t> step_nodes;
  std::vector<std::array<std::uint8_t, height>> step_places;

  void load(const Sparsity& all, const std::uint16_t* numbers) {
    list_ = all.columns;
    std::int64_t longest = 0;
    std::int64_t sum = 0;
    std::int32_t least = no_column;
    std::int32_t most = -no_column;
    for (int node = 0; node < height; ++node) {
      const Range own = nodes[node] = entries_of(all.starts, numbers[node]);
      if (own.empty()) continue;
      longest = std::max(longest, own.size());
      sum += own.size();
      least = std::min(least, all.columns[own.first]);
      most = std::max(most, all.columns[own.last - 1]);
    }
    std::tie(width, blocks, low, high) = std::tie(longest, sum, least, most);
  }

  // An entry of a serial row waits for the one before, which takes as long as four in a step.
  [[nodiscard]] bool is_mostly_padding() const { return 4 * blocks + 16 * height < width * height; }

  // The first `count` lines of columns, which last until the next call.
  std::span<const std::int32_t> lines(std::int64_t count, std::int32_t padding) {
    if (std::ssize(lines_) < count * height) lines_.resize(count * height);
    interleave(list_, nodes, count, padding, std::identity(),
               [next = lines_.data()]() mutable { return std::exchange(next, next + height); });
    return std::span(lines_).first(count * height);
  }

  // The union of consecutive nodes' offsets, unless it has more than `most`. A step's column is
  // that of node 0.
  bool find_shared(int block, std::int64_t most) {
    if (has_one_stencil(block)) {
      step_columns.assign(list_.begin() + nodes[0].first, list_.begin() + nodes[0].last);
      step_nodes.assign(width, all_nodes);
      return true;
    }
    return seems_regular(block) && (follow_longest(block) || find_steps<1>(block, most));
  }

  bool find_windows(std::int64_t most) { return find_steps<window_length<T>>(0, most); }

 private:
  static constexpr std::int32_t no_column = std::numeric_limits<std::int32_t>::max();
  static constexpr std::uint16_t all_nodes = (1U << height) - 1;
  static constexpr int parts = height / 4;
  using Four = Vector128<std::int32_t>::Type;
  using Nodes = std::array<Four, parts>;  // a number for each

  [[nodiscard]] bool has_one_stencil(int block) const {
    if (blocks != width * height) return false;
    const std::int32_t* const columns = list_.data() + nodes[0].first;
    unsigned differences = 0;
    for (std::int64_t e = width; e < blocks; ++e)
      differences |= static_cast<unsigned>(columns[e] - block) ^ columns[e - width];
    return differences == 0;
  }

  // At a mesh's boundary, the longest node mostly has the offsets of all the others.
  bool follow_longest(int block) {
    int longest = 0;
    while (nodes[longest].size() < width) ++longest;
    step_columns.resize(width);
    step_nodes.assign(width, all_nodes);
    std::int32_t* const steps = step_columns.data();
    for (std::int64_t k = 0; k < width; ++k)
      steps[k] = list_[nodes[longest].first + k] - longest * block;
    unsigned differences = 0;
    for (int node = 0; node < height && differences == 0; ++node) {
      const std::int32_t* own = list_.data() + nodes[node].first;
      const std::int32_t* const end = list_.data() + nodes[node].last;
      if (end - own == width) {
        for (std::int64_t k = 0; k < width; ++k)
          differences |= static_cast<unsigned>(own[k] - node * block) ^ steps[k];
        continue;
      }
      for (std::int64_t k = 0; k < width; ++k) {
        if (own < end && *own - node * block == steps[k]) {
          ++own;
        } else {
          step_nodes[k] ^= 1U << node;
        }
      }
      if (own < end) return false;
    }
    return differences == 0;
  }

  // Whether some nodes end at the same offset as the next but one. Pairs of unknowns pass too.
  [[nodiscard]] bool seems_regular(int block) const {
    int alike = 0;
    for (int node = 2; node < height; ++node) {
      const Range a = nodes[node - 2];
      const Range b = nodes[node];
      if (a.empty() || b.empty() || list_[b.last - 1] - 2 * block == list_[a.last - 1]) ++alike;
    }
    return alike >= height / 4;
  }

  // A step starts at the lowest column that is left, and each node takes its next one if that is
  // within the window. Each node's columns count from `skew` further on than those before.
  template <int Window>
  bool find_steps(int skew, std::int64_t most) {
    if (most > no_column / height - 1) return false;
    const std::int32_t* const columns = lines(width + 1, no_column).data();
    Nodes places;  // of each node's next column in the lines
    for (int part = 0; part < parts; ++part) places[part] = Four{0, 1, 2, 3} + 4 * part;
    const Nodes numbers = places;
    step_columns.clear();
    step_nodes.clear();
    step_places.clear();
    for (std::int64_t step = 0;; ++step) {
      Nodes next;
      for (int part = 0; part < parts; ++part) {
        const Four at = places[part];
        next[part] = Four{columns[at[0]], columns[at[1]], columns[at[2]], columns[at[3]]} -
                     numbers[part] * skew;
      }
      const std::int32_t start = fold(next, [](Four a, Four b) { return a < b ? a : b; });
      if (start >= no_column - height * skew) return true;
      if (step == most || (step % 4 == 3 && step + longest_rest(places) > most)) return false;
      Nodes takers;
      for (int part = 0; part < parts; ++part) {
        const Four fits = next[part] < start + Window;
        places[part] += fits & static_cast<std::int32_t>(height);
        takers[part] = fits & (Four{1, 2, 4, 8} << 4 * part);
      }
      step_columns.push_back(start);
      step_nodes.push_back(static_cast<std::uint16_t>(fold(takers, std::bit_or())));
      if constexpr (Window > 1) {
        const auto wanted = std::bit_cast<std::array<std::uint32_t, height>>(next);
        std::transform(wanted.begin(), wanted.end(), step_places.emplace_back().begin(),
                       [&](std::uint32_t column) { return (column - start) % Window; });
      }
    }
  }

  template <class Op>
  static std::int32_t fold(const Nodes& values, const Op& op) {
    Four all = op(values[0], values[1]);
    if constexpr (parts == 4) all = op(all, op(values[2], values[3]));
    all = op(all, Four{all[2], all[3], all[0], all[1]});
    return op(all, Four{all[1], all[0], all[3], all[2]})[0];
  }

  [[nodiscard]] std::int64_t longest_rest(const Nodes& places) const {
    std::int64_t rest = 0;
    for (int node = 0; node < height; ++node)
      rest = std::max(rest, nodes[node].size() - places[node / 4][node % 4] / height);
    return rest;
  }

  std::span<const std::int32_t> list_;
  std::vector<std::int32_t> lines_;
};

}  // namespace foxgrid::detail::cpu
