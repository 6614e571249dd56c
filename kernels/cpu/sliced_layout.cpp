#include "kernels/cpu/sliced_layout.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <limits>

namespace foxgrid::detail::cpu {
namespace {

using Offsets = std::vector<std::int32_t>;

// The entries of a row, which is empty if it is padding.
template <class T>
Range entries_of(const LocalRows<T>& matrix, std::int64_t row) {
  if (row + 1 >= std::ssize(matrix.starts)) return {};
  return {matrix.starts[row], matrix.starts[row + 1]};
}

// Covers a node's entries with blocks, from left to right, and lists where they start, from the
// node's first row. Blocks need no alignment, so it does not matter how ghosts are numbered.
template <class T>
void cover_node(const LocalRows<T>& matrix, std::int64_t first_row, int block, Offsets& offsets) {
  if (block == 1) {
    const Range entries = entries_of(matrix, first_row);
    offsets.resize(entries.size());
    for (std::int64_t e = 0; e < entries.size(); ++e)
      offsets[e] = static_cast<std::int32_t>(matrix.columns[entries.first + e] - first_row);
    return;
  }
  offsets.clear();
  std::array<Range, 3> left;
  for (int i = 0; i < block; ++i) left[i] = entries_of(matrix, first_row + i);
  constexpr std::int32_t none = std::numeric_limits<std::int32_t>::max();
  while (true) {
    std::int32_t start = none;
    for (int i = 0; i < block; ++i) {
      if (!left[i].empty()) start = std::min(start, matrix.columns[left[i].first]);
    }
    if (start == none) return;
    offsets.push_back(static_cast<std::int32_t>(start - first_row));
    for (int i = 0; i < block; ++i) {
      while (!left[i].empty() && matrix.columns[left[i].first] < start + block) ++left[i].first;
    }
  }
}

template <class T>
class LeafPlanner {
 public:
  LeafPlanner(const LocalRows<T>& matrix, Range rows, int block) : matrix_(matrix), rows_(rows) {
    leaf_.block = block;
  }

  SlicedLeaf plan() && {
    const std::int64_t block = leaf_.block;
    for (std::int64_t row = 0; row < rows_.size(); row += height * block) {
      std::int64_t width = 0;
      for (int node = 0; node < height; ++node) {
        cover_node(matrix_, rows_.first + row + node * block, leaf_.block, nodes_[node]);
        width = std::max(width, std::ssize(nodes_[node]));
      }
      // A listed step also costs its indices, and its gathers about as much as 8 bytes each.
      const std::int64_t step_bytes = 64 * block * block;
      if (merge_offsets(width * (step_bytes + 2 * height + 8 * block) / step_bytes)) {
        add_shared_slice();
      } else {
        add_listed_slice(row, width);
      }
      leaf_.value_count += leaf_.runs.back().width * height * block * block;
    }
    return std::move(leaf_);
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;

  // The union of the nodes' offsets, unless it has more than `most`.
  bool merge_offsets(std::int64_t most) {
    merged_.clear();
    for (const Offsets& node : nodes_) {
      if (node == merged_) continue;
      scratch_.clear();
      std::set_union(merged_.begin(), merged_.end(), node.begin(), node.end(),
                     std::back_inserter(scratch_));
      merged_.swap(scratch_);
      if (std::ssize(merged_) > most) return false;
    }
    return true;
  }

  void add_shared_slice() {
    steps_.clear();
    for (const std::int32_t offset : merged_) steps_.push_back({offset});
    leaf_.add_shared_slice(steps_);
  }

  // A node that has run out of blocks repeats a column that the slice uses anyway.
  void add_listed_slice(std::int64_t row, std::int64_t width) {
    const auto column = [&](int node, std::int32_t offset) {
      return static_cast<std::int32_t>(row + std::int64_t{node} * leaf_.block + offset);
    };
    std::int32_t low = std::numeric_limits<std::int32_t>::max();
    std::int32_t high = std::numeric_limits<std::int32_t>::min();
    for (int node = 0; node < height; ++node) {
      if (nodes_[node].empty()) continue;
      low = std::min(low, column(node, nodes_[node].front()));
      high = std::max(high, column(node, nodes_[node].back()));
    }
    const bool narrow = high - low <= std::numeric_limits<std::uint16_t>::max();
    leaf_.runs.push_back({.indexing = narrow ? Indexing::narrow : Indexing::wide,
                          .width = static_cast<std::int32_t>(width),
                          .base = narrow ? low : 0});
    for (std::int64_t step = 0; step < width; ++step) {
      for (int node = 0; node < height; ++node) {
        const Offsets& own = nodes_[node];
        const std::int32_t col = step < std::ssize(own) ? column(node, own[step]) : high;
        if (narrow) {
          leaf_.narrow.push_back(static_cast<std::uint16_t>(col - low));
        } else {
          leaf_.wide.push_back(col);
        }
      }
    }
  }

  const LocalRows<T>& matrix_;
  Range rows_;
  SlicedLeaf leaf_;
  std::array<Offsets, height> nodes_;
  Offsets merged_;
  Offsets scratch_;
  std::vector<SharedStep> steps_;
};

// Whether 3x3 blocks would be mostly full, judged from a few nodes.
template <class T>
bool seems_blocked(const LocalRows<T>& matrix, Range rows) {
  std::int64_t entries = 0;
  std::int64_t slots = 0;
  Offsets offsets;
  for (std::int64_t row = rows.first; row < rows.last; row += leaf_unit / 2) {
    cover_node(matrix, row, 3, offsets);
    slots += 9 * std::ssize(offsets);
    for (int i = 0; i < 3; ++i) entries += entries_of(matrix, row + i).size();
  }
  return 2 * entries > slots;
}

}  // namespace

void SlicedLeaf::add_shared_slice(std::span<const SharedStep> steps) {
  const auto width = static_cast<std::int32_t>(steps.size());
  if (!runs.empty() && runs.back().indexing == Indexing::shared && runs.back().width == width &&
      std::equal(steps.begin(), steps.end(), shared.end() - width)) {
    ++runs.back().slices;
    return;
  }
  const auto mirrored =
      std::count_if(steps.begin(), steps.end(), std::mem_fn(&SharedStep::mirrored));
  runs.push_back(
      {.indexing = Indexing::shared,
       .mirrored = static_cast<std::uint16_t>(std::min<std::int64_t>(mirrored, UINT16_MAX)),
       .width = width});
  shared.insert(shared.end(), steps.begin(), steps.end());
}

template <class T>
SlicedLeaf plan_leaf(const LocalRows<T>& matrix, Range rows) {
  if (!seems_blocked(matrix, rows)) return LeafPlanner<T>(matrix, rows, 1).plan();
  SlicedLeaf blocked = LeafPlanner<T>(matrix, rows, 3).plan();
  const std::int64_t last_row = std::min(rows.last, std::ssize(matrix.starts) - 1);
  const std::int64_t entries = matrix.starts[last_row] - matrix.starts[rows.first];
  if (blocked.bytes(sizeof(T)) <= entries * std::int64_t{sizeof(T) + 1}) return blocked;
  SlicedLeaf plain = LeafPlanner<T>(matrix, rows, 1).plan();
  // Blocks need a third of the loads of x, which is worth an eighth more bytes.
  if (8 * blocked.bytes(sizeof(T)) <= 9 * plain.bytes(sizeof(T))) return blocked;
  return plain;
}

template <class T>
void fill_leaf(const LocalRows<T>& matrix, Range rows, const SlicedLeaf& leaf, T factor,
               T* values) {
  constexpr std::int64_t height = slice_height<T>;
  const std::int64_t block = leaf.block;
  std::fill_n(values, leaf.value_count, T{0});
  const std::uint16_t* narrow = leaf.narrow.data();
  const std::int32_t* wide = leaf.wide.data();
  const SharedStep* shared = leaf.shared.data();
  std::int64_t slice_row = rows.first;

  // Each entry goes to the first step whose block holds its column.
  const auto fill_slice = [&](std::int64_t width, const auto& block_start, const auto& is_stored) {
    const std::int64_t step_values = height * block * block;
    for (std::int64_t row = 0; row < height * block; ++row) {
      const std::int64_t node = row / block;
      T* own = values + row % block * block * height + node;
      const Range entries = entries_of(matrix, slice_row + row);
      std::int64_t step = 0;
      for (std::int64_t e = entries.first; e < entries.last; ++e) {
        for (; matrix.columns[e] >= block_start(step, node) + block; ++step) {
          if (is_stored(step)) own += step_values;
        }
        const std::int64_t j = matrix.columns[e] - block_start(step, node);
        if (is_stored(step)) own[j * height] = factor * matrix.values[e];
      }
    }
    for (std::int64_t step = 0; step < width; ++step) values += is_stored(step) ? step_values : 0;
    slice_row += height * block;
  };

  for (const SliceRun& run : leaf.runs) {
    const auto fill_listed = [&](auto*& columns) {
      const auto block_start = [&](std::int64_t step, std::int64_t node) {
        return rows.first + run.base + columns[step * height + node];
      };
      fill_slice(run.width, block_start, [](std::int64_t /*step*/) { return true; });
      columns += run.width * height;
    };
    if (run.indexing == Indexing::narrow) {
      fill_listed(narrow);
    } else if (run.indexing == Indexing::wide) {
      fill_listed(wide);
    } else {
      const auto block_start = [&](std::int64_t step, std::int64_t node) {
        return slice_row + node * block + shared[step].offset;
      };
      for (int slice = 0; slice < run.slices; ++slice) {
        fill_slice(run.width, block_start,
                   [&](std::int64_t step) { return !shared[step].mirrored(); });
      }
      shared += run.width;
    }
  }
}

template SlicedLeaf plan_leaf(const LocalRows<float>&, Range);
template SlicedLeaf plan_leaf(const LocalRows<double>&, Range);
template void fill_leaf(const LocalRows<float>&, Range, const SlicedLeaf&, float, float*);
template void fill_leaf(const LocalRows<double>&, Range, const SlicedLeaf&, double, double*);

}  // namespace foxgrid::detail::cpu
