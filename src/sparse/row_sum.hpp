// One row of a sparse product, while it is being summed.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "mpi/ghosts.hpp"

namespace foxgrid::detail {

// A vector that every target has. Compilers do not find those below by themselves.
using TwoValues [[gnu::vector_size(16)]] = double;

struct BlockRow {
  const std::int32_t* columns;
  const double* values;
  std::int64_t count;
  std::int64_t readable;  // blocks from its first on, those of later rows included
};

// They must all differ. In a short list, each one's place is a count, which takes no branch.
inline void sort_columns(std::span<std::int32_t> columns) {
  std::array<std::int32_t, 96> given;
  if (columns.size() > given.size()) return std::sort(columns.begin(), columns.end());
  const std::size_t padded = (columns.size() + 3) / 4 * 4;
  for (std::size_t i = 0; i < padded; ++i) given[i] = i < columns.size() ? columns[i] : INT32_MAX;
  for (const std::int32_t column : std::span(given).first(columns.size())) {
    std::int32_t place = 0;
    for (std::size_t i = 0; i < padded; ++i) place += given[i] < column ? 1 : 0;
    columns[place] = column;
  }
}

// The sizes of the blocks are constants where they are not 0. Whether a column is new cannot be
// predicted, so there is no branch on it.
template <int Height, int Width>
class RowSum {
 public:
  RowSum(const LocalNumbering& columns, int height, int width)
      : height_(height), width_(width), slots_(columns, no_slot) {}

  [[nodiscard]] std::int64_t width() const { return Width > 0 ? Width : width_; }
  [[nodiscard]] std::int64_t block_values() const { return height() * width(); }

  // Adds a block of `depth` columns times a row.
  template <int Depth>
  void add(const double* left, int depth, const BlockRow& right) {
    if (count_ + right.count > std::ssize(columns_)) {
      columns_.resize(2 * (count_ + right.count));
      sums_.resize(columns_.size() * block_values());
    }
    const std::int64_t inner = Depth > 0 ? Depth : depth;
    for (std::int64_t e = 0; e < right.count; ++e) {
      const std::int32_t column = columns_[count_] = right.columns[e];
      const std::int32_t slot = slots_[column] = std::min(slots_[column], count_);
      count_ += slot == count_ ? 1 : 0;
      add_block<Depth>(left, inner, right.values + e * inner * width(),
                       &sums_[slot * block_values()]);
    }
  }

  // So far, in the order in which they were first met. They may be put in another.
  std::span<std::int32_t> columns() { return std::span(columns_).first(count_); }

  // Calls visit(column, block) for each of those, and leaves the row empty.
  template <class Visit>
  void take(Visit visit) {
    for (const std::int32_t column : columns())
      visit(column, sums_.data() + std::exchange(slots_[column], no_slot) * block_values());
    std::fill_n(sums_.begin(), std::exchange(count_, 0) * block_values(), 0);
  }

 private:
  static constexpr std::int32_t no_slot = INT32_MAX;

  [[nodiscard]] std::int64_t height() const { return Height > 0 ? Height : height_; }

  template <int Depth>
  void add_block(const double* __restrict left, std::int64_t depth, const double* __restrict right,
                 double* __restrict sum) const {
    if constexpr (Depth > 1) {
      constexpr std::size_t pairs = Width / 2;
      TwoValues rows[Depth][pairs];
      for (std::size_t k = 0; k < Depth; ++k)
        std::memcpy(rows[k], right + k * Width, sizeof rows[k]);
      for (int i = 0; i < Height; ++i, sum += Width, left += Depth) {
        for (std::size_t j = 0; j < pairs; ++j) {
          TwoValues total;
          std::memcpy(&total, sum + 2 * j, sizeof total);
          for (std::size_t k = 0; k < Depth; ++k) total += left[k] * rows[k][j];
          std::memcpy(sum + 2 * j, &total, sizeof total);
        }
        for (std::size_t k = 0; Width % 2 == 1 && k < Depth; ++k)
          sum[Width - 1] += left[k] * right[k * Width + Width - 1];
      }
    } else {
      for (std::int64_t i = 0; i < height(); ++i) {
        for (std::int64_t k = 0; k < depth; ++k) {
          for (std::int64_t j = 0; j < width(); ++j)
            sum[i * width() + j] += left[i * depth + k] * right[k * width() + j];
        }
      }
    }
  }

  int height_;
  int width_;
  WithGhosts<std::int32_t> slots_;  // each column's place in the sums
  std::vector<std::int32_t> columns_;
  std::vector<double> sums_;
  std::int32_t count_ = 0;
};

// Rows of single values are short, and the end of a loop over each would be mispredicted. So their
// terms are listed, a fixed number at a time, and then summed in one long loop.
template <>
class RowSum<1, 1> {
 public:
  RowSum(const LocalNumbering& columns, int /*height*/, int /*width*/)
      : last_rows_(columns, -1), sums_(columns, 0) {}

  [[nodiscard]] static std::int64_t width() { return 1; }
  [[nodiscard]] static std::int64_t block_values() { return 1; }

  void add(std::int32_t column, double term) {
    if (terms_ == most_terms) sum_terms();
    term_columns_[terms_] = column;
    term_values_[terms_++] = term;
  }

  template <int Depth>
  void add(const double* left, int /*depth*/, const BlockRow& right) {
    const double factor = *left;
    if (right.count + step > most_terms - terms_) sum_terms();
    if (right.count + step > std::min(right.readable, most_terms)) {
      for (std::int64_t e = 0; e < right.count; ++e)
        add(right.columns[e], factor * right.values[e]);
      return;
    }
    const std::int64_t first = std::exchange(terms_, terms_ + right.count);
    for (std::int64_t e = 0; e < right.count; e += step) {
      TwoValues terms[step / 2];
      std::memcpy(terms, right.values + e, sizeof terms);
      for (std::int64_t i = 0; i < step / 2; ++i) {
        const TwoValues term = factor * terms[i];
        std::memcpy(&term_values_[first + e + 2 * i], &term, sizeof term);
      }
      std::memcpy(&term_columns_[first + e], right.columns + e, step * sizeof(std::int32_t));
    }
  }

  std::span<std::int32_t> columns() {
    if (terms_ > 0) sum_terms();
    return std::span(columns_).first(count_);
  }

  template <class Visit>
  void take(Visit visit) {
    double* const sums = &sums_[0];
    for (const std::int32_t column : columns()) {
      const double sum = std::exchange(sums[column], 0);
      visit(column, &sum);
    }
    count_ = 0;
    ++row_;
  }

 private:
  static constexpr std::int64_t step = 8;
  static constexpr std::int64_t most_terms = 1024;

  void sum_terms() {
    if (count_ + terms_ > std::ssize(columns_)) columns_.resize(2 * (count_ + terms_));
    std::int32_t* const columns = columns_.data();
    std::int32_t* const last_rows = &last_rows_[0];
    double* const sums = &sums_[0];
    const std::int32_t row = row_;
    std::int64_t count = count_;
    for (std::int64_t i = 0, terms = std::exchange(terms_, 0); i < terms; ++i) {
      const std::int32_t column = columns[count] = term_columns_[i];
      count += std::exchange(last_rows[column], row) != row ? 1 : 0;
      sums[column] += term_values_[i];
    }
    count_ = count;
  }

  std::array<std::int32_t, most_terms> term_columns_{};
  std::array<double, most_terms> term_values_{};
  std::int64_t terms_ = 0;
  WithGhosts<std::int32_t> last_rows_;  // in which each column was met
  WithGhosts<double> sums_;
  std::vector<std::int32_t> columns_;
  std::int64_t count_ = 0;
  std::int32_t row_ = 0;
};

}  // namespace foxgrid::detail
