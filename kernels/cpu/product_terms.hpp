// The terms of a row of a sparse product, and the set of their columns.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "kernels/setup/block_rows.hpp"

namespace foxgrid::detail::cpu {

// Of single values. The right factor's rows are short, and the end of a loop over each would be
// mispredicted. So they are copied, `Step` terms at a time, and then taken in one long loop.
template <bool WithValues, int Step>
class TermList {
 public:
  // Given the end of the columns of all left rows, it prefetches the rows that those name.
  explicit TermList(const RowsWithGhosts& right, const std::int32_t* left_end = nullptr)
      : left_end_(left_end), right_(right), own_entries_(right.own.starts[right.numbers.own]) {}

  // Calls take(columns, values, count) for one part of the terms after another.
  template <class Take>
  void walk(BlockRow left, const Take& take) {
    const bool prefetches =
        left_end_ != nullptr && left_end_ - left.columns > left.count + 2 * lead;
    const BlockRows own = right_.own;
    const LocalNumbers numbers = right_.numbers;
    const std::int64_t last_copied = own_entries_ - Step;
    std::int64_t count = 0;
    for (std::int64_t e = 0; e < left.count; ++e) {
      const double factor = WithValues ? left.values[e] : 0;
      const std::int32_t named = left.columns[e];
      if (prefetches) prefetch_after(left.columns + e);
      if (numbers.owns(named)) [[likely]] {
        const std::int64_t first = own.starts[named];
        const std::int64_t last = own.starts[named + 1];
        if (const std::int64_t end = count + last - first; last <= last_copied && end <= room)
            [[likely]] {
          std::int64_t from = first;
          do {
            copy_step(own, from, factor, count);
            from += Step;
          } while ((count += Step) < end);
          count = end;
          continue;
        }
      }
      const BlockRow row = right_.row(named);
      for (std::int64_t f = 0; f < row.count; ++f, ++count) {
        if (count == room) take(columns_, values_, std::exchange(count, 0));
        columns_[count] = row.columns[f];
        if (WithValues) values_[count] = factor * row.values[f];
      }
    }
    take(columns_, values_, count);
  }

 private:
  static constexpr std::int64_t room = 1024;
  static constexpr std::int64_t lead = 12;

  // Rows are named in no order that a processor could foresee. So while one is used, this asks for
  // a later one, and for the start of one after that.
  [[gnu::always_inline]] void prefetch_after(const std::int32_t* named) const {
    const auto start = [&](std::int32_t row) {
      return right_.own.starts + (right_.numbers.owns(row) ? row : 0);
    };
    __builtin_prefetch(start(named[2 * lead]));
    const std::int64_t first = *start(named[lead]);
    __builtin_prefetch(right_.own.columns + first);
    __builtin_prefetch(right_.own.columns + first + Step - 1);
    if (!WithValues) return;
    __builtin_prefetch(right_.own.values + first);
    __builtin_prefetch(right_.own.values + first + Step - 1);
  }

  void copy_step(const BlockRows& from, std::int64_t first, double factor, std::int64_t to) {
    using Four [[gnu::vector_size(32)]] = double;
    for (std::int64_t i = 0; i < Step; i += 4) {
      std::memcpy(columns_ + to + i, from.columns + first + i, 4 * sizeof(std::int32_t));
      if (!WithValues) continue;
      Four terms;
      std::memcpy(&terms, from.values + first + i, sizeof terms);
      terms *= factor;
      std::memcpy(values_ + to + i, &terms, sizeof terms);
    }
  }

  const std::int32_t* left_end_;
  const RowsWithGhosts right_;
  const std::int64_t own_entries_;
  std::int32_t columns_[room + Step] = {};
  double values_[room + Step] = {};
};

// A set of columns, as a bit for each, and a list of the words that have any.
class ColumnBits {
 public:
  explicit ColumnBits(LocalNumbers numbers)
      : first_(numbers.first()),
        words_((numbers.end() - first_) / 64 + 1),
        used_(words_.size() + 8) {}

  // Whether a word is new cannot be predicted, so there is no branch on it.
  void add(const std::int32_t* columns, std::int64_t count) {
    std::uint64_t* const words = words_.data();
    std::uint32_t* const used = used_.data();
    const std::int32_t first = first_;
    std::int64_t used_count = count_;
    for (std::int64_t e = 0; e < count; ++e) {
      const auto bit = static_cast<std::uint32_t>(columns[e] - first);
      const std::uint64_t word = words[bit / 64];
      words[bit / 64] = word | std::uint64_t{1} << bit % 64;
      used[used_count] = bit / 64;
      used_count += word == 0 ? 1 : 0;
    }
    count_ = used_count;
  }

  // Writes them in rising order, returns their end, and leaves the set empty.
  std::int32_t* take(std::int32_t* to) {
    for (const std::uint32_t place : sorted_words()) {
      const auto base = static_cast<std::int32_t>(first_ + 64 * place);
      for (std::uint64_t word = std::exchange(words_[place], 0); word != 0; word &= word - 1)
        *to++ = base + std::countr_zero(word);
    }
    return to;
  }

 private:
  // In a short list, each one's place is a count, which takes no branch.
  std::span<const std::uint32_t> sorted_words() {
    const std::int64_t count = std::exchange(count_, 0);
    if (count > few) {
      std::sort(used_.begin(), used_.begin() + count);
      return std::span(used_).first(count);
    }
    using Eight [[gnu::vector_size(32)]] = std::int32_t;
    for (std::int64_t first = 0; first < count; first += 8) {
      Eight own;
      Eight below = {};
      std::memcpy(&own, &used_[first], sizeof own);
      for (std::int64_t i = 0; i < count; ++i) below -= static_cast<std::int32_t>(used_[i]) < own;
      for (std::int64_t i = 0; i < 8; ++i) sorted_[first + i < count ? below[i] : few] = own[i];
    }
    return std::span(sorted_).first(count);
  }

  static constexpr std::int64_t few = 128;

  std::array<std::uint32_t, few + 1> sorted_{};
  std::int32_t first_;
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> used_;
  std::int64_t count_ = 0;
};

}  // namespace foxgrid::detail::cpu
