// Puts a leaf's values where its layout wants them.
#include <algorithm>
#include <array>

#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T, int Block>
class LeafFiller {
 public:
  LeafFiller(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor, T* values)
      : matrix_(matrix), first_row_(rows.first), leaf_(leaf), factor_(factor), values_(values) {
    for (std::uint16_t row = 0; row < static_cast<std::uint16_t>(rows.size()); ++row)
      row_at_[leaf.sorted_place.empty() ? row : leaf.sorted_place[row]] = row;
  }

  void fill() {
    std::fill_n(values_, leaf_.value_count, T{0});
    const std::uint8_t* in_window = leaf_.in_window.data();
    const std::uint16_t* narrow = leaf_.narrow.data();
    const std::int32_t* wide = leaf_.wide.data();
    const SharedStep* shared = leaf_.shared.data();
    const auto always = [](std::int64_t /*step*/) { return true; };
    for (const SliceRun& run : leaf_.runs) {
      const auto fill_listed = [&](auto*& columns) {
        fill_slice(run.width, always,
                   [&](auto step, auto node) { return run.base + columns[step * height + node]; });
        columns += run.width * height;
      };
      if (run.indexing == Indexing::narrow) {
        fill_listed(narrow);
      } else if (run.indexing == Indexing::wide) {
        fill_listed(wide);
      } else if (run.indexing == Indexing::windowed) {
        fill_slice(run.width, always, [&](auto step, auto node) {
          return wide[step] + in_window[step * height + node];
        });
        wide += run.width;
        in_window += run.width * height;
      } else {
        for (int slice = 0; slice < run.slices; ++slice) {
          fill_slice(
              run.width, [&](auto step) { return !shared[step].mirrored(); },
              [&](auto step, auto node) { return place_ + node * Block + shared[step].offset; });
        }
        shared += run.width;
      }
    }
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;
  static constexpr std::int64_t step_values = height * Block * Block;

  // Each entry goes to the first step whose block holds its column.
  template <class IsStored, class BlockStart>
  void fill_slice(std::int64_t width, const IsStored& is_stored, const BlockStart& block_start) {
    for (std::int64_t row = 0; row < height * Block; ++row) {
      const std::int64_t node = row / Block;
      T* own = values_ + row % Block * Block * height + node;
      const Range entries = entries_of(matrix_, first_row_ + row_at_[place_ + row]);
      for (std::int64_t e = entries.first, step = 0; e < entries.last; ++step) {
        const std::int64_t start = first_row_ + block_start(step, node);
        const bool stored = is_stored(step);
        for (int j = 0; j < Block && e < entries.last; ++j) {
          if (matrix_.columns[e] != start + j) continue;
          if (stored) own[j * height] = factor_ * matrix_.values[e];
          ++e;
        }
        if (stored) own += step_values;
      }
    }
    for (std::int64_t step = 0; step < width; ++step) values_ += is_stored(step) ? step_values : 0;
    place_ += height * Block;
  }

  const LocalRows<T>& matrix_;
  std::int64_t first_row_;
  const SlicedLeaf& leaf_;
  T factor_;
  T* values_;
  std::array<std::uint16_t, longest_leaf> row_at_;
  std::int64_t place_ = 0;  // of the present slice's first row
};

}  // namespace

template <class T>
void fill_leaf(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor,
               T* values) {
  if (leaf.block == 3) return LeafFiller<T, 3>(matrix, rows, leaf, factor, values).fill();
  LeafFiller<T, 1>(matrix, rows, leaf, factor, values).fill();
}

template void fill_leaf(const LocalRows<float>&, Range, const SlicedLeaf&, float, float*);
template void fill_leaf(const LocalRows<double>&, Range, const SlicedLeaf&, double, double*);

}  // namespace foxgrid::detail::cpu
