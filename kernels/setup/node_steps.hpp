// Set-up's steps between single rows and nodes of several. An item is a node.
#pragma once

#include <cstdint>

#include "kernels/setup/block_rows.hpp"
#include "kernels/setup/item_tools.hpp"

namespace foxgrid::detail {

struct PlaceInNode {
  std::int32_t node;
  std::int32_t unknown;
};

struct PlaceUnknowns {
  std::int32_t block;
  PlaceInNode* places;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    for (std::int32_t i = 0; i < block; ++i)
      places[node * block + i] = {static_cast<std::int32_t>(node), i};
  }
};

template <class T>
struct RowsOfNodes {
  const std::int64_t* starts;
  const std::int32_t* columns;
  const T* values;
  const PlaceInNode* places;  // of the columns
  std::int64_t block;
  bool drops_zeros;

  [[nodiscard]] FOXGRID_HOST_DEVICE bool counts(std::int64_t e) const {
    return !drops_zeros || values[e] != 0;
  }
};

// Lists the nodes that a node's rows join, from the place of its first entry on.
template <class T>
struct ListLinkedNodes {
  RowsOfNodes<T> a;
  std::int32_t* lists;
  std::int64_t* counts;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const std::int64_t* starts = a.starts + node * a.block;
    std::int32_t* list = lists + starts[0];
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < a.block; ++i) {
      if (i > 0 && repeats_row_before(starts + i)) continue;
      // The list so far is in order, and what this row adds follows it.
      const std::int64_t known = count;
      std::int64_t place = 0;
      std::int32_t latest = INT32_MIN;
      for (std::int64_t e = starts[i]; e < starts[i + 1]; ++e) {
        const std::int32_t other = a.places[a.columns[e]].node;
        if (other == latest || !a.counts(e)) continue;
        latest = other;
        while (place < known && list[place] < other) ++place;
        if (place == known || list[place] != other) list[count++] = other;
      }
      sort_items(list, count);
    }
    counts[node] = count;
  }

  [[nodiscard]] FOXGRID_HOST_DEVICE bool repeats_row_before(const std::int64_t* start) const {
    const std::int64_t length = start[1] - start[0];
    if (a.drops_zeros || length != start[0] - start[-1]) return false;
    const std::int32_t* columns = a.columns + start[0];
    std::int32_t differences = 0;
    for (std::int64_t e = 0; e < length; ++e) differences |= columns[e] ^ columns[e - length];
    return differences == 0;
  }
};

template <class T>
struct FillBlocks {
  RowsOfNodes<T> a;
  double factor;
  BlockRows pattern;
  double* values;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const std::int64_t* starts = a.starts + node * a.block;
    const std::int64_t size = a.block * a.block;
    const std::int64_t first = pattern.starts[node];
    const std::int64_t count = pattern.starts[node + 1] - first;
    double* blocks = values + first * size;
    if (!a.drops_zeros && starts[a.block] - starts[0] == count * size) {
      if (a.block == 3) return fill_whole(3, a.values + starts[0], count, blocks);
      return fill_whole(a.block, a.values + starts[0], count, blocks);
    }
    for (std::int64_t v = 0; v < count * size; ++v) blocks[v] = 0;
    for (std::int64_t i = 0; i < a.block; ++i) {
      std::int64_t k = 0;
      for (std::int64_t e = starts[i]; e < starts[i + 1]; ++e) {
        if (!a.counts(e)) continue;
        const PlaceInNode place = a.places[a.columns[e]];
        while (pattern.columns[first + k] != place.node) ++k;
        blocks[k * size + i * a.block + place.unknown] = factor * a.values[e];
      }
    }
  }

  // For blocks that lack no entry.
  FOXGRID_HOST_DEVICE void fill_whole(std::int64_t block, const T* from, std::int64_t count,
                                      double* to) const {
    for (std::int64_t k = 0; k < count; ++k) {
      for (std::int64_t i = 0; i < block; ++i) {
        for (std::int64_t j = 0; j < block; ++j) *to++ = factor * from[(i * count + k) * block + j];
      }
    }
  }
};

// The pattern of a node's single rows, which have every entry of its blocks.
struct SplitPattern {
  BlockRows a;
  LocalNumbers nodes;    // of its columns
  LocalNumbers singles;  // and of the result's
  std::int64_t* starts;  // but for the first
  std::int32_t* columns;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    const auto width = static_cast<std::int32_t>(a.width);
    const std::int64_t first = a.starts[node] * a.height * a.width;
    std::int64_t length = 0;
    for (std::int64_t e = a.starts[node], last = a.starts[node + 1]; e < last; ++e) {
      const std::int32_t other = a.columns[e];
      const std::int32_t column =
          nodes.owns(other) ? other * width : singles.ghost_at(nodes.ghost_index(other) * width);
      for (std::int32_t j = 0; j < width; ++j) columns[first + length++] = column + j;
    }
    for (std::int64_t i = 0; i < a.height; ++i) {
      starts[node * a.height + i + 1] = first + (i + 1) * length;
      for (std::int64_t e = 0; i > 0 && e < length; ++e)
        columns[first + i * length + e] = columns[first + e];
    }
  }
};

template <class T>
struct SplitValues {
  BlockRows a;
  T* values;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t node) const {
    if (a.width == 3) return split(3, node);
    if (a.width == 6) return split(6, node);
    split(a.width, node);
  }

  FOXGRID_HOST_DEVICE void split(std::int64_t width, std::int64_t node) const {
    const BlockRow row = a.row(node);
    T* to = values + a.starts[node] * a.height * width;
    for (std::int64_t i = 0; i < a.height; ++i) {
      for (std::int64_t e = 0; e < row.count; ++e) {
        for (std::int64_t j = 0; j < width; ++j)
          *to++ = static_cast<T>(row.values[(e * a.height + i) * width + j]);
      }
    }
  }
};

}  // namespace foxgrid::detail
