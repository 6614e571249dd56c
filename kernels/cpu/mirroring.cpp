// Halves the bytes of a symmetric matrix wherever slices share their offsets, as they do on a
// structured mesh. A row still meets its entries in column order, so no bit changes.
#include <algorithm>
#include <memory>

#include "kernels/cpu/sliced_layout.hpp"
#include "kernels/cpu/team.hpp"

namespace foxgrid::detail::cpu {
namespace {

// Its passes find the slices, their sizes once they are mirrored, and then the mirrors' places.
template <class T>
class Mirror {
 public:
  Mirror(const Team& team, Leaves leaves, std::span<SlicedLeaf> all)
      : team_(team),
        leaves_(leaves),
        all_(all),
        slices_(std::make_unique_for_overwrite<Slice[]>(leaves.padded_rows / height)),
        leaf_starts_(all.size() + 1) {}

  void run() {
    add_up_leaves();
    for_each_leaf([&](std::int64_t leaf) { list_slices(leaf); });
    for_each_leaf([&](std::int64_t leaf) { shrink(leaf); });
    add_up_leaves();
    std::vector<SlicedLeaf> mirrored(all_.size());
    for_each_leaf([&](std::int64_t leaf) { mirrored[leaf] = rewritten(leaf); });
    for (std::size_t leaf = 0; leaf < all_.size(); ++leaf) {
      all_[leaf].runs = std::move(mirrored[leaf].runs);
      all_[leaf].shared = std::move(mirrored[leaf].shared);
    }
  }

 private:
  static constexpr std::int64_t height = slice_height<T>;
  // Values further back than this, before about half of them go, have left the cache.
  static constexpr std::int64_t reach = (std::int64_t{15} << 20) / sizeof(T);

  struct Slice {
    const SharedStep* steps;
    std::int64_t plain_end;  // of its values among all, without mirrors
    std::int64_t end;        // of its values in its leaf, with mirrors
    std::int32_t leaf;
    std::int16_t width;  // 0 if it can neither have a mirror nor be one
    std::int16_t block;
  };

  // A step above the diagonal, counted from the end of its slice.
  struct Source {
    const Slice* slice = nullptr;
    std::int64_t steps_from_end = 0;
  };

  template <class Body>
  void for_each_leaf(const Body& body) const {
    team_.share(leaves_.count(), leaves_.padded_rows * 16, [&](Range own) {
      for (std::int64_t leaf = own.first; leaf < own.last; ++leaf) body(leaf);
    });
  }

  // Calls body(its run, its steps if they are shared, its first row).
  template <class Body>
  void for_each_slice(std::int64_t leaf, const Body& body) const {
    const SlicedLeaf& plain = all_[leaf];
    const SharedStep* steps = plain.shared.data();
    std::int64_t row = leaves_.rows(leaf).first;
    for (const SliceRun& run : plain.runs) {
      const bool is_shared = run.indexing == Indexing::shared;
      for (int i = 0; i < run.slices; ++i, row += height * plain.block)
        body(run, std::span(steps, is_shared ? run.width : 0), row);
      if (is_shared) steps += run.width;
    }
  }

  [[nodiscard]] static std::int64_t step_values(std::int64_t block) {
    return height * block * block;
  }

  void add_up_leaves() {
    for (std::size_t leaf = 0; leaf < all_.size(); ++leaf)
      leaf_starts_[leaf + 1] = leaf_starts_[leaf] + all_[leaf].value_count;
  }

  void list_slices(std::int64_t leaf) {
    const int block = all_[leaf].block;
    std::int64_t end = leaf_starts_[leaf];
    for_each_slice(leaf, [&](SliceRun run, std::span<const SharedStep> steps, std::int64_t row) {
      // Blocks that are not aligned to nodes can overlap, and then do not match their mirrors.
      const bool is_aligned = block == 1 || std::ranges::all_of(steps, [](const SharedStep& step) {
                                return step.offset % 3 == 0;
                              });
      end += run.width * step_values(block);
      const auto width = is_aligned && steps.size() <= INT16_MAX ? steps.size() : 0;
      std::fill_n(&slices_[row / height], block,
                  Slice{steps.data(), end, 0, static_cast<std::int32_t>(leaf),
                        static_cast<std::int16_t>(width), static_cast<std::int16_t>(block)});
    });
  }

  // The opposite of a step of `own`, in the slice that holds `row`.
  [[nodiscard]] Source opposite(const Slice& own, std::int64_t step, std::int64_t row) const {
    const Slice& slice = slices_[row / height];
    if (slice.block != own.block || own.plain_end - slice.plain_end > reach) return {};
    const std::int32_t offset = -own.steps[step].offset;
    // It is mostly as far from the last step as this one is from the first.
    if (step < slice.width && slice.steps[slice.width - 1 - step].offset == offset)
      return {&slice, step + 1};
    const std::span steps(slice.steps, slice.width);
    const auto found = std::ranges::lower_bound(steps, offset, {}, &SharedStep::offset);
    if (found == steps.end() || found->offset != offset) return {};
    return {&slice, steps.end() - found};
  }

  // Calls body(step, first source, second source) for the steps that the slice need not store.
  template <class Body>
  void for_each_mirrored(std::int64_t row, const Body& body) const {
    const Slice& own = slices_[row / height];
    for (std::int64_t step = 0; step < own.width && own.steps[step].offset < 0; ++step) {
      const std::int64_t first_row = row + own.steps[step].offset;
      if (first_row < 0) continue;
      const Source first = opposite(own, step, first_row);
      const Source second = opposite(own, step, first_row + (height - 1) * own.block);
      if (first.slice != nullptr && second.slice != nullptr) body(step, first, second);
    }
  }

  void shrink(std::int64_t leaf) {
    const int block = all_[leaf].block;
    std::int64_t end = 0;
    for_each_slice(leaf, [&](SliceRun run, std::span<const SharedStep>, std::int64_t row) {
      std::int64_t stored = run.width;
      for_each_mirrored(row, [&](auto...) { --stored; });
      end += stored * step_values(block);
      for (int i = 0; i < block; ++i) slices_[row / height + i].end = end;
    });
    all_[leaf].value_count = end;
  }

  // Only its runs and shared steps.
  [[nodiscard]] SlicedLeaf rewritten(std::int64_t leaf) const {
    const int block = all_[leaf].block;
    SlicedLeaf to;
    std::vector<SharedStep> steps;
    std::int64_t start = leaf_starts_[leaf];
    const auto place_of = [&](Source source) {
      return leaf_starts_[source.slice->leaf] + source.slice->end -
             source.steps_from_end * step_values(block) - start;
    };
    for_each_slice(leaf, [&](SliceRun run, std::span<const SharedStep> plain, std::int64_t row) {
      steps.assign(plain.begin(), plain.end());
      for_each_mirrored(row, [&](std::int64_t index, Source first, Source second) {
        SharedStep& step = steps[index];
        const std::int64_t first_row = row + step.offset;
        const std::int64_t nodes = height - (block == 1 ? first_row : first_row / 3) % height;
        step.first_nodes = static_cast<std::int32_t>(nodes);
        step.first_place = static_cast<std::int32_t>(place_of(first) + height - nodes);
        step.second_place = static_cast<std::int32_t>(place_of(second) - nodes);
      });
      if (run.indexing == Indexing::shared) {
        to.add_shared_slice(steps);
      } else {
        to.runs.push_back(run);
      }
      start = leaf_starts_[leaf] + slices_[row / height].end;
    });
    return to;
  }

  const Team& team_;
  Leaves leaves_;
  std::span<SlicedLeaf> all_;
  std::unique_ptr<Slice[]> slices_;  // one for each `height` rows
  std::vector<std::int64_t> leaf_starts_;
};

}  // namespace

template <class T>
void mirror_leaves(const Team& team, Leaves leaves, std::span<SlicedLeaf> all) {
  if (std::ranges::all_of(all, [](const SlicedLeaf& leaf) { return leaf.shared.empty(); })) return;
  Mirror<T>(team, leaves, all).run();
}

template void mirror_leaves<float>(const Team&, Leaves, std::span<SlicedLeaf>);
template void mirror_leaves<double>(const Team&, Leaves, std::span<SlicedLeaf>);

}  // namespace foxgrid::detail::cpu
