// Set-up's steps on plain lists. An item is a place in the result.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/setup/block_rows.hpp"

namespace foxgrid::detail {

template <class T>
struct FillList {
  T value;
  T* to;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const { to[i] = value; }
};

struct CountUp {
  std::int32_t* to;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const {
    to[i] = static_cast<std::int32_t>(i);
  }
};

template <class From, class To>
struct ScaleList {
  const From* from;
  double factor;
  To* to;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const {
    to[i] = static_cast<To>(factor * from[i]);
  }
};

// Of items that are a whole number of 32-bit words.
struct GatherItems {
  const unsigned char* from;
  const std::int32_t* places;
  std::int64_t bytes;
  unsigned char* to;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const {
    for (std::int64_t word = 0; word < bytes; word += 4)
      memcpy(to + i * bytes + word, from + places[i] * bytes + word, 4);
  }
};

// Gives ghosts other numbers, and leaves the rank's own items theirs.
struct RenumberGhosts {
  LocalNumbers numbers;
  const std::int32_t* of_ghosts;
  const std::int32_t* from;
  std::int32_t* to;

  FOXGRID_HOST_DEVICE void operator()(std::int64_t i) const {
    to[i] = numbers.owns(from[i]) ? from[i] : of_ghosts[numbers.ghost_index(from[i])];
  }
};

}  // namespace foxgrid::detail
