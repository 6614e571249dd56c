#include "kernels/cpu/sliced_layout.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "kernels/cpu/block_cover.hpp"
#include "kernels/cpu/slice_columns.hpp"

namespace foxgrid::detail::cpu {
namespace {

// A leaf's lists, while they grow.
struct GrowingLists {
  std::vector<std::uint8_t> in_window;
  std::vector<std::uint16_t> narrow;
  std::vector<std::int32_t> wide;
  std::vector<std::uint16_t> sorted_place;
  std::vector<std::uint16_t> present;
};

// Calls body(the same list of each) for all the lists.
template <class Body, class... Leaf>
void for_each_list(const Body& body, Leaf&... leaves) {
  body(leaves.sorted_place...);
  body(leaves.wide...);
  body(leaves.narrow...);
  body(leaves.in_window...);
  body(leaves.present...);
}

template <class T>
class LeafPlanner {
 public:
  LeafPlanner(const Sparsity& matrix, LayoutOptions options) : matrix_(matrix), options_(options) {}

  // The result's lists last until the next call.
  SlicedLeaf plan(Range rows) {
    rows_ = rows;
    if (!seems_blocked()) return plan_slices(1);
    SlicedLeaf blocked = plan_slices(3);
    const std::int64_t entries = entries_of(matrix_.starts, rows).size();
    if (blocked.bytes(sizeof(T)) <= entries * std::int64_t{sizeof(T) + 2}) return blocked;
    SlicedLeaf plain = plan_slices(1);
    // Blocks need a third of the gathers, which is worth a quarter more bytes. Windows need none.
    const std::int64_t quarters = std::ssize(plain.in_window) > plain.value_count / 2 ? 4 : 5;
    if (4 * blocked.bytes(sizeof(T)) <= quarters * plain.bytes(sizeof(T))) return blocked;
    return plain;
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;
  static constexpr std::int64_t samples = 4;
  // Of a shared or windowed step, beside a listed one. Lines of floats take twice the gathers.
  static constexpr double unlisted_cost = height == 16 ? 0.55 : 0.7;
  static constexpr double mirrored_cost = 0.5;

  // Whether 3x3 blocks would be mostly full, judged from a few nodes.
  bool seems_blocked() {
    cover_.clear();
    std::int64_t entries = 0;
    for (std::int64_t row = rows_.first; row < rows_.last; row += rows_.size() / samples) {
      cover_.add_node(matrix_, row);
      entries += entries_of(matrix_.starts, {row, row + 3}).size();
    }
    return entries > 6 * std::ssize(cover_.columns);
  }

  SlicedLeaf plan_slices(int block) {
    start_leaf(block);
    const bool is_sorted = sort_ragged_nodes(sample_slices());
    const std::int64_t slices = node_count_ / height;
    NextLeaf<std::int32_t> upcoming(matrix_.columns, entries_of(matrix_.starts, rows_), slices);
    for (std::int64_t slice = 0; slice < slices; ++slice) {
      if (is_sorted || block == 3) upcoming.prefetch_part();
      slice_.load(nodes_, &order_[slice * height]);
      if (block == 1 && slice_.is_mostly_padding()) {
        add_serial();
      } else if (!is_sorted && finds_shared()) {
        add_shared(slice);
      } else if (!is_sorted && tries_windows_ && finds_windows()) {
        add_windowed(slice);
      } else {
        add_listed(slice);
      }
      leaf_.value_count += leaf_.runs.back().width * height * block * block;
      if (slice_.width == 0) continue;
      leaf_.reach = std::max({leaf_.reach, rows_.first - slice_.low, slice_.high - rows_.last});
    }
    for_each_list([](auto& span, const auto& list) { span = list; }, leaf_, lists_);
    return leaf_;
  }

  void start_leaf(int block) {
    leaf_.block = block;
    leaf_.value_count = leaf_.reach = 0;
    leaf_.has_gaps.reset();
    leaf_.runs.clear();
    leaf_.shared.clear();
    std::swap(lists_, earlier_lists_);
    for_each_list([](auto& list) { list.clear(); }, lists_);
    node_count_ = rows_.size() / block;
    std::iota(order_.begin(), order_.begin() + node_count_, 0);
    if (block == 1) {
      nodes_ = {matrix_.starts.subspan(std::min(rows_.first, std::ssize(matrix_.starts) - 1)),
                matrix_.columns};
      return;
    }
    cover_.clear();
    for (std::int64_t row = rows_.first; row < rows_.last; row += 3) cover_.add_node(matrix_, row);
    nodes_ = {cover_.starts, cover_.columns};
  }

  bool finds_shared() {
    // A listed step also costs its indices, and its gathers about as much as 8 bytes each.
    const std::int64_t block = leaf_.block;
    const std::int64_t step_bytes = 64 * block * block;
    return slice_.find_shared(leaf_.block,
                              slice_.width * (step_bytes + 2 * height + 8 * block) / step_bytes);
  }

  bool finds_windows() {
    constexpr std::int64_t least_width = 5;  // that repays the search
    return options_.with_windows && leaf_.block == 1 && slice_.width >= least_width &&
           slice_.find_windows(slice_.width * 3 / 2);
  }

  // What a few slices cost in their own order, as a share of what they would if they were listed.
  // The search for windows is slow, so the other slices make it only if it did some good here.
  double sample_slices() {
    const std::int64_t slices = node_count_ / height;
    const std::int64_t stride = ceil_div(slices, samples);
    double listed = 0;
    double cost = 0;
    for (std::int64_t slice = stride / 2; slice < slices; slice += stride) {
      slice_.load(nodes_, &order_[slice * height]);
      if (slice_.is_mostly_padding()) continue;
      const auto steps = [&] { return static_cast<double>(slice_.step_columns.size()); };
      listed += static_cast<double>(slice_.width);
      if (finds_shared()) {
        cost += steps() * (options_.with_mirrors ? mirrored_cost : unlisted_cost);
      } else {
        cost += finds_windows() ? steps() * unlisted_cost : static_cast<double>(slice_.width);
      }
    }
    tries_windows_ = cost < listed;
    return tries_windows_ ? cost / listed : 1;
  }

  // Sorted slices are all listed, and the order is undone at about the cost of an entry a row.
  bool sort_ragged_nodes(double unsorted_share) {
    if (unsorted_share <= mirrored_cost) return false;
    const std::span order(order_.data(), node_count_);
    std::array<std::int32_t, longest_leaf> lengths;
    for (const std::uint16_t node : order)
      lengths[node] = static_cast<std::int32_t>(entries_of(nodes_.starts, node).size());
    std::int64_t slots = 0;
    for (auto first = lengths.begin(); first < lengths.begin() + node_count_; first += height)
      slots += height * std::accumulate(first, first + height, 0, std::ranges::max);
    const std::int64_t blocks = entries_of(nodes_.starts, {0, node_count_}).size();
    const std::int64_t sorted_cost = blocks + blocks / 16 + node_count_ / leaf_.block;
    if (unsorted_share * static_cast<double>(slots) <= static_cast<double>(sorted_cost))
      return false;

    // From the longest to the shortest. Counting does for all but the very long.
    constexpr std::int32_t longest = 255;
    const auto key = [&](std::int64_t node) { return longest - std::min(lengths[node], longest); };
    std::array<std::uint16_t, longest + 2> next{};
    for (std::int64_t node = 0; node < node_count_; ++node) ++next[key(node) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (std::int64_t node = 0; node < node_count_; ++node)
      order[next[key(node)]++] = static_cast<std::uint16_t>(node);
    std::sort(order.begin(), order.begin() + next[0],
              [&](auto a, auto b) { return std::tie(lengths[b], a) < std::tie(lengths[a], b); });

    lists_.sorted_place.resize(rows_.size());
    for (std::int64_t i = 0, block = leaf_.block; i < block; ++i) {
      for (std::int64_t place = 0; place < node_count_; ++place)
        lists_.sorted_place[order[place] * block + i] =
            static_cast<std::uint16_t>(place * block + i);
    }
    return true;
  }

  void add_shared(std::int64_t slice) {
    const auto first_row = static_cast<std::int32_t>(rows_.first + slice * height * leaf_.block);
    steps_.resize(slice_.step_columns.size());
    std::transform(slice_.step_columns.begin(), slice_.step_columns.end(), steps_.begin(),
                   [&](std::int32_t column) { return SharedStep{column - first_row}; });
    leaf_.add_shared_slice(steps_);
    if (slice_.blocks < std::ssize(steps_) * height || !has_full_blocks(slice))
      note_gaps(slice, slice_.step_nodes);
  }

  void add_windowed(std::int64_t slice) {
    leaf_.runs.push_back({.indexing = Indexing::windowed,
                          .width = static_cast<std::int32_t>(slice_.step_columns.size())});
    append(lists_.wide, slice_.step_columns, rows_.first);
    for (const auto& places : slice_.step_places)
      lists_.in_window.insert(lists_.in_window.end(), places.begin(), places.end());
    note_gaps(slice, slice_.step_nodes);
  }

  // A node that has run out of blocks repeats a column that the slice uses anyway.
  void add_listed(std::int64_t slice) {
    const bool narrow = slice_.width > 0 && std::int64_t{slice_.high} - slice_.low <= UINT16_MAX;
    const std::int64_t base = narrow ? slice_.low : rows_.first;
    leaf_.runs.push_back({.indexing = narrow ? Indexing::narrow : Indexing::wide,
                          .width = static_cast<std::int32_t>(slice_.width),
                          .base = static_cast<std::int32_t>(base - rows_.first)});
    if (narrow) {
      append(lists_.narrow, slice_.lines(slice_.width, slice_.high), base);
    } else {
      append(lists_.wide, slice_.lines(slice_.width, slice_.high), base);
    }
    if (has_full_blocks(slice)) return;
    std::vector<std::uint16_t>& takers = slice_.step_nodes;
    takers.assign(slice_.width, 0);
    for (unsigned node = 0; node < height; ++node) {
      for (std::int64_t step = 0; step < slice_.nodes[node].size(); ++step)
        takers[step] |= 1U << node;
    }
    note_gaps(slice, takers);
  }

  void add_serial() {
    leaf_.runs.push_back({.indexing = Indexing::serial,
                          .width = static_cast<std::int32_t>(ceil_div(slice_.blocks, height))});
    for (const Range row : slice_.nodes)
      lists_.wide.push_back(static_cast<std::int32_t>(row.size()));
    for (const Range row : slice_.nodes)
      append(lists_.wide, matrix_.columns.subspan(row.first, row.size()), rows_.first);
  }

  template <class Index>
  static void append(std::vector<Index>& list, std::span<const std::int32_t> columns,
                     std::int64_t base) {
    list.resize(list.size() + columns.size());
    std::transform(columns.begin(), columns.end(), list.end() - std::ssize(columns),
                   [first = static_cast<std::int32_t>(base)](std::int32_t column) {
                     return static_cast<Index>(column - first);
                   });
  }

  [[nodiscard]] bool has_full_blocks(std::int64_t slice) const {
    const std::span nodes(&order_[slice * height], height);
    return leaf_.block == 1 ||
           std::all_of(nodes.begin(), nodes.end(), [&](auto n) { return cover_.is_full[n] != 0; });
  }

  // `takers` says which nodes have a block in each step.
  void note_gaps(std::int64_t slice, const std::vector<std::uint16_t>& takers) {
    leaf_.has_gaps[slice] = true;
    std::vector<std::uint16_t>& present = lists_.present;
    if (leaf_.block == 1) {
      present.insert(present.end(), takers.begin(), takers.end());
      return;
    }
    const std::size_t width = takers.size();
    present.resize(present.size() + 9 * width);
    const std::span lines = std::span(present).last(9 * width);
    const auto line = [&](std::size_t step, unsigned entry) -> std::uint16_t& {
      return lines[(entry / 3 * width + step) * 3 + entry % 3];
    };
    for (std::size_t step = 0; step < width; ++step) {
      for (unsigned entry = 0; entry < 9; ++entry) line(step, entry) = takers[step];
    }
    for (unsigned node = 0; node < height; ++node) {
      if (cover_.is_full[order_[slice * height + node]] != 0) continue;
      std::int64_t block = slice_.nodes[node].first;
      for (std::size_t step = 0; step < width; ++step) {
        if ((takers[step] >> node & 1U) == 0) continue;
        for (unsigned missing = cover_.entries[block++] ^ 0x1ffU; missing != 0;
             missing &= missing - 1)
          line(step, std::countr_zero(missing)) ^= 1U << node;
      }
    }
  }

  Sparsity matrix_;
  LayoutOptions options_;
  Range rows_;
  SlicedLeaf leaf_;
  GrowingLists lists_;
  GrowingLists earlier_lists_;  // of the plan that this one competes with
  BlockCover cover_;
  Sparsity nodes_;  // the leaf's, with a column for each block
  std::int64_t node_count_ = 0;
  std::array<std::uint16_t, longest_leaf> order_;  // of the nodes
  bool tries_windows_ = false;
  SliceColumns<T> slice_;
  std::vector<SharedStep> steps_;
};

class ListKeeper {
 public:
  explicit ListKeeper(const ListAllocator& allocate) : allocate_(allocate) {}

  // Moves a leaf's lists to lasting memory, with room for some `more` leaves like it.
  void keep(SlicedLeaf& leaf, std::int64_t more) {
    std::int64_t bytes = 0;
    for_each_list([&](const auto& list) { bytes += room_for(list); }, leaf);
    if (bytes > std::ssize(free_)) allocate(bytes + std::min(bytes * more * 9 / 8, 4 * huge_page));
    for_each_list(
        [&]<class Item>(std::span<const Item>& list) {
          auto* const kept = reinterpret_cast<Item*>(free_.data());
          std::copy(list.begin(), list.end(), kept);
          list = {kept, list.size()};
          free_ = free_.subspan(room_for(list));
        },
        leaf);
  }

 private:
  static constexpr std::int64_t huge_page = std::int64_t{2} << 20;

  static std::int64_t room_for(const auto& list) {
    return round_up(std::ssize(std::as_bytes(list)), 32);
  }

  void allocate(std::int64_t bytes) {
    if (bytes > huge_page / 2) bytes = round_up(bytes, huge_page);
    free_ = {allocate_(bytes), static_cast<std::size_t>(bytes)};
  }

  const ListAllocator& allocate_;
  std::span<std::byte> free_;
};

}  // namespace

void SlicedLeaf::add_shared_slice(std::span<const SharedStep> steps) {
  const auto width = static_cast<std::int32_t>(steps.size());
  if (!runs.empty() && runs.back().indexing == Indexing::shared && runs.back().width == width &&
      (width == 0 ||
       std::memcmp(steps.data(), &shared[shared.size() - width], steps.size_bytes()) == 0)) {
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
void plan_leaves(const Sparsity& matrix, Leaves leaves, Range some, LayoutOptions options,
                 const ListAllocator& allocate, std::span<SlicedLeaf> all) {
  LeafPlanner<T> planner(matrix, options);
  ListKeeper keeper(allocate);
  for (auto leaf = some.first; leaf < some.last; ++leaf) {
    all[leaf] = planner.plan(leaves.rows(leaf));
    keeper.keep(all[leaf], some.last - leaf - 1);
  }
}

template void plan_leaves<float>(const Sparsity&, Leaves, Range, LayoutOptions,
                                 const ListAllocator&, std::span<SlicedLeaf>);
template void plan_leaves<double>(const Sparsity&, Leaves, Range, LayoutOptions,
                                  const ListAllocator&, std::span<SlicedLeaf>);

}  // namespace foxgrid::detail::cpu
