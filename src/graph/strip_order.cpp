#include "graph/strip_order.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace foxgrid::detail {
namespace {

constexpr std::int64_t widest_stencil = 3;  // nodes to either side

// What is left of an offset after the nearest whole number of strides.
std::int64_t beyond_strides(std::int64_t offset, std::int64_t stride) {
  const std::int64_t left = std::abs(offset) % stride;
  return std::min(left, stride - left);
}

// The stride of the slowest axis of a box of `nodes`: a divisor that all offsets are near a few
// times of. They become what is left of them. Returns 1 if there is none.
std::int64_t take_stride(std::int64_t nodes, std::vector<std::int64_t>& offsets) {
  const std::int64_t longest = *std::max_element(offsets.begin(), offsets.end());
  std::pair<std::int64_t, std::int64_t> best{std::numeric_limits<std::int64_t>::max(), -1};
  const auto consider = [&](std::int64_t stride) {
    if (stride == nodes || stride > 2 * longest || (widest_stencil + 1) * stride <= longest) return;
    std::int64_t sum = 0;
    for (const std::int64_t offset : offsets) {
      if (3 * beyond_strides(offset, stride) > stride) return;
      sum += beyond_strides(offset, stride);
    }
    best = std::min(best, {sum, -stride});
  };
  for (std::int64_t divisor = 1; divisor * divisor <= nodes; ++divisor) {
    if (nodes % divisor != 0) continue;
    consider(divisor);
    consider(nodes / divisor);
  }
  const std::int64_t stride = -best.second;
  if (stride == 1) return stride;
  for (std::int64_t& offset : offsets) offset = beyond_strides(offset, stride);
  return stride;
}

}  // namespace

std::optional<GridShape> find_grid(std::int64_t nodes, std::span<const std::int64_t> offsets) {
  std::vector<std::int64_t> left{0};
  for (const std::int64_t offset : offsets) left.push_back(std::abs(offset));
  const std::int64_t plane = take_stride(nodes, left);
  const std::int64_t line = take_stride(plane, left);
  if (*std::max_element(left.begin(), left.end()) > 2 * widest_stencil) return std::nullopt;
  return GridShape{nodes / plane, plane / line, line};
}

StripOrder::StripOrder(const GridShape& shape, int block) : shape_(shape) {
  // The axes keep their roles where they can, which makes the rows cheaper to move.
  const int shortest = shape[0] < shape[1] ? 0 : 1;
  if (2 * shape[whole_] > 3 * shape[shortest]) std::swap(whole_, shortest == 0 ? swept_ : cut_);
  if (shape[cut_] > 2 * shape[swept_]) std::swap(swept_, cut_);

  // Parts are square on this many ranks. On 4 times more or fewer, they have 25% more ghosts.
  const auto nodes = static_cast<double>(shape[0] * shape[1] * shape[2]);
  const double ranks = std::max(16.0, std::sqrt(nodes) / 32);
  const double width = std::sqrt(nodes / static_cast<double>(shape[whole_]) / ranks);
  // The lines at a strip's edges have other offsets, so they should be few. The
  // count of strips is a power of two, as that of ranks mostly is.
  constexpr std::int64_t least_rows_across = 64;
  const std::int64_t across = shape[cut_];
  const std::int64_t strips = std::clamp<std::int64_t>(
      std::llround(std::exp2(std::round(std::log2(static_cast<double>(across) / width)))), 1,
      std::max<std::int64_t>(
          1, std::min(across / 4, across * shape[whole_] * block / least_rows_across)));
  for (std::int64_t strip = 0; strip < strips; ++strip) {
    const Range own = even_share(across, strip, strips);
    strip_at_.insert(strip_at_.end(), own.size(), own);
  }

  // The faces of a part, in either order. Blocks cost more to move, and lose more at the edges.
  const double least_gain = block == 1 ? 1.4 : 2;
  const double section = static_cast<double>(strip_at_[0].size() * shape[whole_]);
  const double part = nodes / std::max(32.0, ranks);
  const double sides = strips == 1 ? 0 : part / static_cast<double>(strip_at_[0].size());
  helps_ = shape[1] > 1 && least_gain * (section + sides) < nodes / static_cast<double>(shape[0]);
}

void StripOrder::number(Range nodes, std::int64_t* places) const {
  const std::int64_t middle = shape_[swept_] / 2;
  GridShape at{nodes.first / shape_[2] / shape_[1], nodes.first / shape_[2] % shape_[1],
               nodes.first % shape_[2]};
  for (std::int64_t i = 0; i < nodes.size(); ++i) {
    const Range strip = strip_at_[at[cut_]];
    const Range half = at[swept_] < middle ? Range{0, middle} : Range{middle, shape_[swept_]};
    const std::int64_t line = half.first * shape_[cut_] + strip.first * half.size() +
                              (at[swept_] - half.first) * strip.size() + at[cut_] - strip.first;
    places[i] = line * shape_[whole_] + at[whole_];
    for (int axis = 2; axis >= 0 && ++at[axis] == shape_[axis]; --axis) at[axis] = 0;
  }
}

}  // namespace foxgrid::detail
