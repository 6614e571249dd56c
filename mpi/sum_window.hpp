// Shortens the messages of exact sums. Only a few of a sum's words are ever set, and nearly the
// same ones in one iteration as in the next.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "kernels/base/exact_sum.hpp"
#include "kernels/base/integers.hpp"

namespace foxgrid::detail {

// It follows the totals, which all ranks share, so it is the same on all of them.
class SumWindow {
 public:
  // Collective. add_up(words) must replace those by their sums over the ranks. If any rank has a
  // word outside the window, it is called again, with all of them.
  template <class AddUp>
  void allreduce(std::span<std::int64_t> words, const AddUp& add_up) {
    constexpr std::size_t length = ExactSum::word_count;
    const auto width = static_cast<std::size_t>(window_.size());
    packed_.reserve(words.size() + 1);  // so that a wider window allocates nothing
    packed_.resize(words.size() / length * width + 1);

    for (std::size_t s = 0; s < words.size() / length; ++s) {
      std::copy_n(&words[s * length + window_.first], width, &packed_[s * width]);
    }
    packed_.back() = count_set(words) - count_set(std::span(packed_).first(packed_.size() - 1));
    add_up(std::span(packed_));
    if (packed_.back() != 0) {
      add_up(words);
      return follow(words, {0, length});
    }
    for (std::size_t s = 0; s < words.size() / length; ++s) {
      std::copy_n(&packed_[s * width], width, &words[s * length + window_.first]);
    }
    follow(words, window_);
  }

 private:
  static std::int64_t count_set(std::span<const std::int64_t> words) {
    std::uint64_t count = 0;
    for (const std::int64_t word : words) {
      const auto bits = static_cast<std::uint64_t>(word);
      count += (bits | -bits) >> 63U;  // without a comparison, which SSE2 lacks
    }
    return static_cast<std::int64_t>(count);
  }

  // Two kinds of sum take turns in CG, so it covers the last two totals, and a word on each side.
  void follow(std::span<const std::int64_t> words, Range possible) {
    Range used{ExactSum::word_count, 0};
    for (std::size_t first = 0; first < words.size(); first += ExactSum::word_count) {
      for (std::int64_t w = possible.first; w < possible.last; ++w) {
        if (words[first + w] != 0) used = {std::min(used.first, w), std::max(used.last, w + 1)};
      }
    }
    if (used.last == 0) return;
    const Range before = std::exchange(latest_, used);
    window_ =
        overlap({std::min(used.first, before.first) - 1, std::max(used.last, before.last) + 1},
                {0, ExactSum::word_count});
  }

  Range latest_{30, 36};  // where numbers near 1 lie
  Range window_ = latest_;
  std::vector<std::int64_t> packed_;
};

}  // namespace foxgrid::detail
