// Puts a leaf's values where its layout wants them.
#include <algorithm>
#include <array>

#include "kernels/base/failure.hpp"
#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {
namespace {

// Calls put(entry, place) for each entry that the leaf stores.
template <class T, int Block, class Put>
class LeafFiller {
 public:
  LeafFiller(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, const Put& put)
      : matrix_(matrix), first_row_(rows.first), leaf_(leaf), put_(put) {
    for (std::uint16_t row = 0; row < static_cast<std::uint16_t>(rows.size()); ++row)
      row_at_[leaf.sorted_place.empty() ? row : leaf.sorted_place[row]] = row;
  }

  void fill() {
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
      std::int64_t own = first_value_ + row % Block * Block * height + node;
      const Range entries = entries_of(matrix_, first_row_ + row_at_[place_ + row]);
      for (std::int64_t e = entries.first, step = 0; e < entries.last; ++step) {
        const std::int64_t start = first_row_ + block_start(step, node);
        const bool stored = is_stored(step);
        for (int j = 0; j < Block && e < entries.last; ++j) {
          if (matrix_.columns[e] != start + j) continue;
          if (stored) put_(e, own + j * height);
          ++e;
        }
        if (stored) own += step_values;
      }
    }
    for (std::int64_t step = 0; step < width; ++step)
      first_value_ += is_stored(step) ? step_values : 0;
    place_ += height * Block;
  }

  const LocalRows<T>& matrix_;
  std::int64_t first_row_;
  const SlicedLeaf& leaf_;
  Put put_;
  std::array<std::uint16_t, longest_leaf> row_at_;
  std::int64_t place_ = 0;        // of the present slice's first row
  std::int64_t first_value_ = 0;  // of the present slice
};

template <class T, class Put>
void for_each_stored(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf,
                     const Put& put) {
  if (leaf.block == 3) return LeafFiller<T, 3, Put>(matrix, rows, leaf, put).fill();
  LeafFiller<T, 1, Put>(matrix, rows, leaf, put).fill();
}

}  // namespace

template <class T>
void fill_leaf(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor,
               T* values) {
  std::fill_n(values, leaf.value_count, T{0});
  for_each_stored(matrix, rows, leaf, [=, given = matrix.values.data()](auto entry, auto place) {
    values[place] = factor * given[entry];
  });
}

template <class T>
void locate_entries(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf,
                    std::uint32_t* places) {
  narrow<std::int32_t>(leaf.value_count, "values in one leaf");
  const Range entries = entries_of(matrix, rows);
  std::fill_n(places + entries.first, entries.size(), mirrored_place);
  for_each_stored(matrix, rows, leaf, [=](auto entry, auto place) {
    places[entry] = static_cast<std::uint32_t>(place);
  });
}

template void locate_entries(const LocalRows<float>&, Range, const SlicedLeaf&, std::uint32_t*);
template void locate_entries(const LocalRows<double>&, Range, const SlicedLeaf&, std::uint32_t*);
template void fill_leaf(const LocalRows<float>&, Range, const SlicedLeaf&, float, float*);
template void fill_leaf(const LocalRows<double>&, Range, const SlicedLeaf&, double, double*);

}  // namespace foxgrid::detail::cpu
