// Recursive bisection of a small weighted graph on one rank.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace foxgrid::detail {

// Undirected, and without loops.
struct WeightedGraph {
  struct Link {
    std::int32_t to;
    std::int32_t weight;
  };

  std::vector<std::int64_t> starts{0};
  std::vector<Link> links = {};
  std::vector<std::int64_t> weights = {};  // of the vertices, and positive

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(weights.size()); }
  [[nodiscard]] std::span<const Link> around(std::int32_t vertex) const {
    return {links.data() + starts[vertex], links.data() + starts[vertex + 1]};
  }
};

struct Bisection {
  std::vector<std::int32_t> places;  // of the vertices
  // Where the halves end, then the quarters, and so on: the lengths up to there.
  std::vector<std::vector<double>> ends;
};

// An order whose halves, quarters and so on, by weight, have light cuts. Each piece starts near the
// end of the last, so other runs of vertices are compact too.
//
// A vertex stands for a length of a list that can be cut only at whole numbers. Pieces end near
// those.
Bisection bisect(const WeightedGraph& graph, std::span<const double> lengths);

}  // namespace foxgrid::detail
