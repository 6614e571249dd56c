#include "kernels/cpu/sliced_layout.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>

namespace foxgrid::detail::cpu {
namespace {

using Columns = std::span<const std::int32_t>;
constexpr std::int32_t no_column = std::numeric_limits<std::int32_t>::max();

template <class T>
Columns columns_of(const LocalRows<T>& matrix, std::int64_t row) {
  const Range entries = entries_of(matrix, row);
  return matrix.columns.subspan(entries.first, entries.size());
}

// Covers three rows' entries with blocks, from left to right, and lists where they start. Blocks
// need no alignment, so it does not matter how ghosts are numbered.
template <class T>
Columns cover_node(const LocalRows<T>& matrix, std::int64_t first_row,
                   std::vector<std::int32_t>& starts) {
  starts.clear();
  std::array<Columns, 3> left;
  for (int i = 0; i < 3; ++i) left[i] = columns_of(matrix, first_row + i);
  // Most nodes have one pattern in all rows, which one row then shows.
  const bool alike = std::ranges::equal(left[0], left[1]) && std::ranges::equal(left[0], left[2]);
  const std::span rows(left.data(), alike ? 1 : 3);
  while (true) {
    std::int32_t start = no_column;
    for (const Columns row : rows) start = row.empty() ? start : std::min(start, row[0]);
    if (start == no_column) return starts;
    starts.push_back(start);
    for (Columns& row : rows) {
      while (!row.empty() && row[0] < start + 3) row = row.subspan(1);
    }
  }
}

template <class T>
class LeafPlanner {
 public:
  LeafPlanner(const LocalRows<T>& matrix, Range rows, int block, bool with_windows)
      : matrix_(matrix), rows_(rows), with_windows_(with_windows && block == 1) {
    leaf_.block = block;
  }

  SlicedLeaf plan() && {
    const std::int64_t block = leaf_.block;
    const bool sorts = block == 1 && sort_ragged_rows();
    for (std::int64_t row = 0; row < rows_.size(); row += height * block) {
      load_slice(row, sorts);
      // A listed step also costs its indices, and its gathers about as much as 8 bytes each.
      const std::int64_t step_bytes = 64 * block * block;
      const std::int64_t most_shared = width_ * (step_bytes + 2 * height + 8 * block) / step_bytes;
      if (sorts || !(try_shared(row, most_shared) || try_windows(width_ * 3 / 2))) add_listed();
      leaf_.value_count += leaf_.runs.back().width * height * block * block;
    }
    return std::move(leaf_);
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;

  // Sorting costs a step for each slice, and leaves no two rows with columns in common.
  bool sort_ragged_rows() {
    std::array<std::int64_t, longest_leaf> lengths;
    std::int64_t entries = 0;
    std::int64_t slots = 0;
    for (std::int64_t first = 0; first < rows_.size(); first += height) {
      std::int64_t width = 0;
      for (std::int64_t row = first; row < first + height; ++row) {
        entries += lengths[row] = entries_of(matrix_, rows_.first + row).size();
        width = std::max(width, lengths[row]);
      }
      slots += width * height;
    }
    if (4 * slots <= 5 * entries + 4 * rows_.size()) return false;

    // By counting, and from the longest to the shortest. Very long rows keep their order.
    constexpr std::int64_t longest = 255;
    const auto key = [&](std::int64_t row) { return longest - std::min(lengths[row], longest); };
    std::array<std::uint16_t, longest + 2> next{};
    for (std::int64_t row = 0; row < rows_.size(); ++row) ++next[key(row) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    leaf_.sorted_place.resize(rows_.size());
    for (std::uint16_t row = 0; row < static_cast<std::uint16_t>(rows_.size()); ++row)
      sorted_rows_[leaf_.sorted_place[row] = next[key(row)]++] = row;
    leaf_.narrow.reserve(entries * 9 / 8);
    return true;
  }

  void load_slice(std::int64_t row, bool is_sorted) {
    width_ = 0;
    low_ = no_column;
    high_ = -no_column;
    for (int node = 0; node < height; ++node) {
      const Columns own = nodes_[node] =
          leaf_.block == 1
              ? columns_of(matrix_,
                           rows_.first + (is_sorted ? sorted_rows_[row + node] : row + node))
              : cover_node(matrix_, rows_.first + row + std::int64_t{3} * node, covers_[node]);
      if (own.empty()) continue;
      width_ = std::max(width_, std::ssize(own));
      low_ = std::min(low_, own.front());
      high_ = std::max(high_, own.back());
    }
    if (width_ > 0) leaf_.reach = std::max({leaf_.reach, rows_.first - low_, high_ - rows_.last});
  }

  // With the union of the nodes' offsets, unless it has more than `most`.
  bool try_shared(std::int64_t row, std::int64_t most) {
    steps_.clear();
    for (int node = 0; node < height; ++node) {
      const auto own_row = static_cast<std::int32_t>(rows_.first + row) + node * leaf_.block;
      auto step = steps_.begin();
      for (const std::int32_t column : nodes_[node]) {
        while (step != steps_.end() && step->offset < column - own_row) ++step;
        if (step == steps_.end() || step->offset != column - own_row) {
          if (std::ssize(steps_) == most) return false;
          step = steps_.insert(step, {column - own_row});
        }
        ++step;
      }
    }
    leaf_.add_shared_slice(steps_);
    return true;
  }

  // A window starts at the lowest column that is left, and each row takes its next one if it can.
  bool try_windows(std::int64_t most) {
    if (!with_windows_) return false;
    const std::size_t windows_before = leaf_.wide.size();
    const std::size_t places_before = leaf_.in_window.size();
    std::array<std::size_t, height> taken{};
    std::array<std::int32_t, height> next;
    for (std::int32_t width = 0; width <= most; ++width) {
      for (int node = 0; node < height; ++node)
        next[node] = taken[node] < nodes_[node].size() ? nodes_[node][taken[node]] : no_column;
      const std::int32_t start = *std::min_element(next.begin(), next.end());
      if (start == no_column) {
        leaf_.runs.push_back({.indexing = Indexing::windowed, .width = width});
        return true;
      }
      leaf_.wide.push_back(static_cast<std::int32_t>(start - rows_.first));
      std::array<std::uint8_t, height> places;
      for (int node = 0; node < height; ++node) {
        const bool fits = next[node] < start + window_length<T>;
        places[node] = static_cast<std::uint8_t>(fits ? next[node] - start : 0);
        taken[node] += fits ? 1 : 0;
      }
      leaf_.in_window.insert(leaf_.in_window.end(), places.begin(), places.end());
    }
    leaf_.wide.resize(windows_before);
    leaf_.in_window.resize(places_before);
    return false;
  }

  void add_listed() {
    const bool narrow = width_ > 0 && high_ - low_ <= std::numeric_limits<std::uint16_t>::max();
    const auto base = static_cast<std::int32_t>(narrow ? low_ : rows_.first);
    leaf_.runs.push_back({.indexing = narrow ? Indexing::narrow : Indexing::wide,
                          .width = static_cast<std::int32_t>(width_),
                          .base = static_cast<std::int32_t>(base - rows_.first)});
    if (narrow) {
      list_columns(base, leaf_.narrow);
    } else {
      list_columns(base, leaf_.wide);
    }
  }

  // A node that has run out of blocks repeats a column that the slice uses anyway.
  template <class Index>
  void list_columns(std::int32_t base, std::vector<Index>& list) const {
    if (width_ == 0) return;
    list.resize(list.size() + width_ * height, static_cast<Index>(high_ - base));
    Index* to = &list[list.size() - width_ * height];
    for (int node = 0; node < height; ++node) {
      for (std::size_t step = 0; step < nodes_[node].size(); ++step)
        to[step * height + node] = static_cast<Index>(nodes_[node][step] - base);
    }
  }

  const LocalRows<T>& matrix_;
  Range rows_;
  bool with_windows_;
  SlicedLeaf leaf_;
  std::array<std::uint16_t, longest_leaf> sorted_rows_;

  // The present slice: where each node's blocks start, and the extremes of those lists.
  std::array<Columns, height> nodes_;
  std::int64_t width_ = 0;
  std::int32_t low_ = 0;
  std::int32_t high_ = 0;
  std::array<std::vector<std::int32_t>, height> covers_;
  std::vector<SharedStep> steps_;
};

// Whether 3x3 blocks would be mostly full, judged from a few nodes.
template <class T>
bool seems_blocked(const LocalRows<T>& matrix, Range rows) {
  std::int64_t entries = 0;
  std::int64_t slots = 0;
  std::vector<std::int32_t> starts;
  for (std::int64_t row = rows.first; row < rows.last; row += rows.size() / 4) {
    slots += 9 * std::ssize(cover_node(matrix, row, starts));
    for (int i = 0; i < 3; ++i) entries += entries_of(matrix, row + i).size();
  }
  return 3 * entries > 2 * slots;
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
  runs.push_back({.indexing = Indexing::shared,
                  .mirrored = static_cast<std::uint16_t>(mirrored),
                  .width = width});
  shared.insert(shared.end(), steps.begin(), steps.end());
}

template <class T>
SlicedLeaf plan_leaf(const LocalRows<T>& matrix, Range rows, bool with_windows) {
  const auto plan = [&](int block) {
    return LeafPlanner<T>(matrix, rows, block, with_windows).plan();
  };
  if (!seems_blocked(matrix, rows)) return plan(1);
  SlicedLeaf blocked = plan(3);
  const std::int64_t entries = entries_of(matrix, rows).size();
  if (blocked.bytes(sizeof(T)) <= entries * std::int64_t{sizeof(T) + 1}) return blocked;
  SlicedLeaf plain = plan(1);
  // Blocks need a third of the gathers, which is worth an eighth more bytes. Windows need none.
  const std::int64_t eighths = std::ssize(plain.in_window) > plain.value_count / 2 ? 8 : 9;
  if (8 * blocked.bytes(sizeof(T)) <= eighths * plain.bytes(sizeof(T))) return blocked;
  return plain;
}

template SlicedLeaf plan_leaf(const LocalRows<float>&, Range, bool);
template SlicedLeaf plan_leaf(const LocalRows<double>&, Range, bool);

}  // namespace foxgrid::detail::cpu
