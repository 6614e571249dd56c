// Halves the bytes of a symmetric matrix wherever slices share their offsets, as they do on a
// structured mesh. A row still meets its entries in column order, so no bit changes.
#include <algorithm>
#include <optional>

#include "kernels/cpu/sliced_layout.hpp"

namespace foxgrid::detail::cpu {
namespace {

// Values further back than this have left the cache, and are better stored twice.
constexpr std::int64_t reach_in_lines = (std::int64_t{8} << 20) / 64;

class Mirror {
 public:
  Mirror(std::int64_t leaf_length, int height) : leaf_length_(leaf_length), height_(height) {}

  // Leaves must come in order, and outlive this object. They give up their other lists.
  SlicedLeaf rewrite(SlicedLeaf& plain) {
    block_ = plain.block;
    leaves_.push_back({block_, std::ssize(slices_)});
    SlicedLeaf leaf{.block = plain.block,
                    .reach = plain.reach,
                    .in_window = std::move(plain.in_window),
                    .narrow = std::move(plain.narrow),
                    .wide = std::move(plain.wide),
                    .sorted_place = std::move(plain.sorted_place)};
    const std::int64_t start = end_;
    std::int64_t row = (std::ssize(leaves_) - 1) * leaf_length_;
    const SharedStep* steps = plain.shared.data();
    for (const SliceRun& run : plain.runs) {
      if (run.indexing == Indexing::shared) {
        for (int i = 0; i < run.slices; ++i) {
          leaf.add_shared_slice(mirror_slice(row + i * slice_rows(), {steps, steps + run.width}));
        }
        steps += run.width;
      } else {
        leaf.runs.push_back(run);
        slices_.emplace_back();
        end_ += run.width * step_values();
      }
      row += run.slices * slice_rows();
    }
    leaf.value_count = end_ - start;
    return leaf;
  }

 private:
  struct Leaf {
    int block;
    std::int64_t first_slice;
  };
  struct Slice {
    std::span<const SharedStep> steps;  // empty if it cannot serve as a mirror
    std::int64_t end = 0;               // of its values
  };

  [[nodiscard]] std::int64_t slice_rows() const { return height_ * block_; }
  [[nodiscard]] std::int64_t step_values() const { return slice_rows() * block_; }

  // Where the values of a step above the diagonal start, in the slice that holds `row`.
  [[nodiscard]] std::optional<std::int64_t> find(std::int64_t row, std::int32_t offset) const {
    if (row < 0 || leaves_[row / leaf_length_].block != block_) return std::nullopt;
    const Slice& slice =
        slices_[leaves_[row / leaf_length_].first_slice + row % leaf_length_ / slice_rows()];
    const auto step = std::partition_point(slice.steps.begin(), slice.steps.end(),
                                           [&](const SharedStep& s) { return s.offset < offset; });
    if (step == slice.steps.end() || step->offset != offset) return std::nullopt;
    const std::int64_t place = slice.end - (slice.steps.end() - step) * step_values();
    return end_ - place <= reach_in_lines * height_ ? std::optional(place) : std::nullopt;
  }

  std::span<const SharedStep> mirror_slice(std::int64_t row, std::span<const SharedStep> plain) {
    // Blocks that are not aligned to nodes can overlap, and then do not match their mirrors.
    const bool aligned = std::all_of(plain.begin(), plain.end(),
                                     [&](const SharedStep& s) { return s.offset % block_ == 0; });
    const std::int64_t start = end_;
    Slice& own = slices_.emplace_back(
        Slice{aligned ? plain : plain.first(0), start + std::ssize(plain) * step_values()});
    const auto sources = [&](const SharedStep& step) {
      const std::int64_t first_row = row + step.offset;
      return std::pair{find(first_row, -step.offset),
                       find(first_row + slice_rows() - block_, -step.offset)};
    };

    // A slice can be its own mirror, so its size has to be settled before any place.
    steps_.assign(plain.begin(), plain.end());
    std::int64_t stored = std::ssize(plain);
    for (SharedStep& step : steps_) {
      if (!aligned || step.offset >= 0 || std::ssize(plain) - stored == UINT16_MAX) break;
      if (const auto [first, second] = sources(step); first && second) {
        step.first_nodes =
            static_cast<std::int32_t>(height_ - (row + step.offset) / block_ % height_);
        --stored;
      }
    }
    own.end = start + stored * step_values();
    for (SharedStep& step : steps_) {
      if (!step.mirrored()) continue;
      const auto [first, second] = sources(step);
      step.first_place = static_cast<std::int32_t>(*first - start + height_ - step.first_nodes);
      step.second_place = static_cast<std::int32_t>(*second - start - step.first_nodes);
    }
    end_ = own.end;
    return steps_;
  }

  std::int64_t leaf_length_;
  std::int64_t height_;
  int block_ = 1;
  std::int64_t end_ = 0;  // of the values so far
  std::vector<Leaf> leaves_;
  std::vector<Slice> slices_;
  std::vector<SharedStep> steps_;
};

}  // namespace

void mirror_leaves(std::vector<SlicedLeaf>& leaves, std::int64_t leaf_length, int height) {
  Mirror mirror(leaf_length, height);
  std::vector<SlicedLeaf> mirrored;
  mirrored.reserve(leaves.size());
  for (SlicedLeaf& leaf : leaves) mirrored.push_back(mirror.rewrite(leaf));
  leaves = std::move(mirrored);
}

}  // namespace foxgrid::detail::cpu
