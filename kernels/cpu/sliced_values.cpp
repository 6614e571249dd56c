// Puts a leaf's values where its layout wants them.
#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>

#include "kernels/cpu/interleave.hpp"
#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T, int Block>
class LeafFiller {
 public:
  LeafFiller(std::span<const std::int64_t> starts, std::span<const T> given, Range rows,
             const SlicedLeaf& leaf, T factor)
      : given_(given), leaf_(leaf), factor_(factor), present_(leaf.present.data()) {
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const std::int64_t place = leaf.sorted_place.empty() ? row : leaf.sorted_place[row];
      rows_[place / slice_rows][place % Block][place % slice_rows / Block] =
          entries_of(starts, rows.first + row);
    }
    upcoming_ = NextLeaf<T>(given, entries_of(starts, rows), rows.size() / slice_rows);
  }

  void fill(T* values) {
    const SharedStep* shared = leaf_.shared.data();
    std::int64_t slice = 0;
    for (const SliceRun& run : leaf_.runs) {
      for (const std::int64_t last = slice + run.slices; slice < last; ++slice) {
        if (!leaf_.sorted_place.empty()) upcoming_.prefetch_part();
        fill_slice(slice, run, run.mirrored > 0 ? shared : nullptr, values);
        values += std::int64_t{run.width - run.mirrored} * slice_rows * Block;
      }
      if (run.indexing == Indexing::shared) shared += run.width;
    }
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;
  static constexpr std::int64_t slice_rows = height * Block;
  using Rows = std::array<Range, height>;  // one of each node, by their entries

  // Gives the lines of one row of the blocks in turn, or null for those of a mirrored step.
  struct Lines {
    T* next;
    const SharedStep* step;  // null if none is mirrored
    int column = 0;

    T* operator()() {
      T* const line = step != nullptr && step->mirrored() ? nullptr : next;
      const bool ends_step = Block == 1 || ++column == Block;
      if (line != nullptr) next += ends_step ? (Block - 1) * slice_rows + height : height;
      if (ends_step) column = 0;
      if (ends_step && step != nullptr) ++step;
      return line;
    }
  };

  void fill_slice(std::int64_t slice, SliceRun run, const SharedStep* steps, T* values) {
    const auto scaled = [factor = factor_](auto value) { return factor * value; };
    if (run.indexing == Indexing::serial) {
      T* to = values;
      for (const Range row : rows_[slice][0])
        to = std::transform(given_.begin() + row.first, given_.begin() + row.last, to, scaled);
      return std::fill(to, values + run.width * height, T{0});
    }
    const std::int64_t count = std::int64_t{run.width} * Block;
    for (std::int64_t i = 0; i < Block; ++i) {
      const Lines lines{values + i * slice_rows, steps};
      const std::span present(present_, leaf_.has_gaps[slice] ? count : 0);
      present_ += present.size();
      unsigned with_gaps = 0;
      for (std::size_t k = 1; k < present.size(); ++k) with_gaps |= present[k] & ~present[k - 1];
      interleave(given_, rows_[slice][i], count, T{0}, scaled, lines);
      for (; with_gaps != 0; with_gaps &= with_gaps - 1) {
        const int node = std::countr_zero(with_gaps);
        spread(rows_[slice][i][node].first, node, present, lines);
      }
    }
  }

  // Writes a row again, around its gaps. It has no branch on them, which nothing could predict.
  void spread(std::int64_t entry, unsigned node, std::span<const std::uint16_t> present,
              Lines next_line) const {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const T* const given = given_.data();
    const T factor = factor_;
    for (const unsigned nodes : present) {
      const std::int64_t if_present = -static_cast<std::int64_t>(nodes >> node & 1U);
      const Bits value = std::bit_cast<Bits>(factor * given[entry & if_present]);
      if (T* const line = next_line())
        line[node] = std::bit_cast<T>(value & static_cast<Bits>(if_present));
      entry -= if_present;
    }
  }

  std::span<const T> given_;
  const SlicedLeaf& leaf_;
  T factor_;
  const std::uint16_t* present_;
  NextLeaf<T> upcoming_;
  std::array<std::array<Rows, Block>, longest_leaf / slice_rows> rows_;  // of each slice
};

}  // namespace

template <class T>
void fill_leaf(std::span<const std::int64_t> starts, std::span<const T> given, Range rows,
               const SlicedLeaf& leaf, T factor, T* values) {
  if (leaf.block == 3) return LeafFiller<T, 3>(starts, given, rows, leaf, factor).fill(values);
  LeafFiller<T, 1>(starts, given, rows, leaf, factor).fill(values);
}

template void fill_leaf(std::span<const std::int64_t>, std::span<const float>, Range,
                        const SlicedLeaf&, float, float*);
template void fill_leaf(std::span<const std::int64_t>, std::span<const double>, Range,
                        const SlicedLeaf&, double, double*);

}  // namespace foxgrid::detail::cpu
