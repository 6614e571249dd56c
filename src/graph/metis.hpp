// The calls of METIS. They are seeded, and leave the process's rand() and signals as they were.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/whole_graph.hpp"

namespace foxgrid::detail {

// A generous guess at what a call needs, with its copy of the graph.
inline double metis_bytes(std::int64_t vertices, std::int64_t links) {
  return 200 * static_cast<double>(vertices) + 40 * static_cast<double>(links);
}

inline constexpr std::int32_t in_separator = 2;

// For each vertex, its half (0 or 1), or `in_separator`.
std::vector<std::int32_t> metis_separator(const Graph& graph);
// For each vertex, its place in an order that makes little fill.
std::vector<std::int32_t> metis_order(const Graph& graph);

}  // namespace foxgrid::detail
