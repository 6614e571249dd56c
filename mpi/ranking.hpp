// Where values stand among those of all ranks.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "mpi/communicator.hpp"

namespace foxgrid::detail {

struct SortKey {
  std::uint64_t major;
  std::uint64_t minor;

  auto operator<=>(const SortKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Extremes {
  double lowest;
  double highest;
};

// Collective. Of all ranks' values.
Extremes extremes(const Communicator& comm, const std::vector<double>& values);

// Collective. For each key, the number of smaller ones on all ranks. No two may be equal.
std::vector<std::int64_t> places_in_order(const Communicator& comm,
                                          const std::vector<SortKey>& keys);

// Collective. Each item's place, if all are sorted by their buckets, and otherwise keep their
// order. Every rank counts the items of all the buckets.
std::vector<std::int64_t> places_by_bucket(const Communicator& comm,
                                           std::span<const std::int32_t> buckets,
                                           std::int32_t bucket_count);

// Collective. As places_in_order(), for keys that rise on each rank, which is quicker if there are
// few.
std::vector<std::int64_t> places_of_sorted(const Communicator& comm,
                                           const std::vector<SortKey>& keys);

}  // namespace foxgrid::detail
