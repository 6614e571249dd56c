// Nested dissection. The top separators are found one at a time, so that their halves can go to
// different ranks. Where that stops depends on the graph alone, and so does the order.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "graph/whole_graph.hpp"

namespace foxgrid::detail {

// What a Cholesky factor takes.
struct FactorCounts {
  double entries = 0;
  double operations = 0;

  // Of a dense front.
  static FactorCounts of(double pivots, double border) {
    return {pivots * ((pivots + 1) / 2 + border),
            pivots * (pivots * pivots / 3 + border * (pivots + border))};
  }
  void add(FactorCounts other, double times = 1) {
    entries += times * other.entries;
    operations += times * other.operations;
  }
};

class Dissection {
 public:
  explicit Dissection(Graph graph) : graph_(std::move(graph)) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  // Follows one branch down, and takes the others to be like it. That costs a fifth of the order,
  // which then uses its separators.
  FactorCounts estimate();
  // Collective. Each vertex's place in the order.
  std::vector<std::int32_t> order(const Communicator& comm);

 private:
  struct Piece;

  [[nodiscard]] Piece whole() const;
  // Null if the piece has no two halves.
  const std::vector<std::int32_t>* separator_of(const Piece& piece);
  void order_piece(const Piece& piece, std::int32_t first_place, Range ranks, int rank,
                   std::vector<std::int32_t>& places);

  Graph graph_;
  std::map<std::uint64_t, std::vector<std::int32_t>> separators_;  // by the pieces' paths
};

}  // namespace foxgrid::detail
