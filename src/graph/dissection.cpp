#include "graph/dissection.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/metis.hpp"

namespace foxgrid::detail {
namespace {

double weight_of(const Graph& graph) {
  return std::accumulate(graph.weights.begin(), graph.weights.end(), 0.0);
}

}  // namespace

struct Dissection::Piece {
  Graph graph;
  std::vector<std::int32_t> vertices;  // their numbers in the whole graph
  std::uint64_t path;                  // a 1, and then a bit for each half that was taken

  [[nodiscard]] Piece half(const std::vector<std::int32_t>& parts, int side) const {
    Piece piece{{}, {}, 2 * path + side};
    std::vector<std::int32_t> numbers(graph.size(), -1);
    for (std::int32_t v = 0; v < graph.size(); ++v) {
      if (parts[v] != side) continue;
      numbers[v] = piece.graph.size();
      piece.graph.weights.push_back(graph.weights[v]);
      piece.vertices.push_back(vertices[v]);
    }
    for (std::int32_t v = 0; v < graph.size(); ++v) {
      if (parts[v] != side) continue;
      for (const std::int32_t u : graph.around(v)) {
        if (numbers[u] >= 0) piece.graph.neighbours.push_back(numbers[u]);
      }
      piece.graph.starts.push_back(static_cast<std::int32_t>(piece.graph.neighbours.size()));
    }
    return piece;
  }
};

Dissection::Piece Dissection::whole() const {
  Piece piece{graph_, std::vector<std::int32_t>(graph_.size()), 1};
  std::iota(piece.vertices.begin(), piece.vertices.end(), 0);
  return piece;
}

const std::vector<std::int32_t>* Dissection::separator_of(const Piece& piece) {
  if (piece.graph.neighbours.empty()) return nullptr;
  std::vector<std::int32_t>& parts = separators_[piece.path];
  if (parts.empty()) parts = metis_separator(piece.graph);
  const auto has = [&](int side) {
    return std::find(parts.begin(), parts.end(), side) != parts.end();
  };
  return has(0) && has(1) ? &parts : nullptr;
}

FactorCounts Dissection::estimate() {
  constexpr std::int32_t leaf_vertices = 8;
  constexpr std::uint64_t longest_path = std::uint64_t{1} << 62U;
  FactorCounts counts;
  double rows_left = weight_of(graph_);  // that no separator so far stands for
  std::vector<std::uint64_t> touched_by(graph_.size());
  for (Piece piece = whole(); rows_left > 0;) {
    double border = 0;
    for (const std::int32_t v : piece.vertices) touched_by[v] = piece.path;
    for (const std::int32_t v : piece.vertices) {
      for (const std::int32_t u : graph_.around(v)) {
        if (std::exchange(touched_by[u], piece.path) != piece.path) border += graph_.weights[u];
      }
    }
    const double like_it = rows_left / weight_of(piece.graph);
    const bool is_cut = piece.graph.size() > leaf_vertices && piece.path < longest_path;
    const std::vector<std::int32_t>* parts = is_cut ? separator_of(piece) : nullptr;
    if (parts == nullptr) {
      if (!piece.graph.neighbours.empty()) {
        counts.add(FactorCounts::of(weight_of(piece.graph), border), like_it);
        break;
      }
      for (const std::int32_t v : piece.vertices) {
        double around = 0;
        for (const std::int32_t u : graph_.around(v)) around += graph_.weights[u];
        counts.add(FactorCounts::of(graph_.weights[v], around), like_it);
      }
      break;
    }
    std::array<double, 3> weights{};
    for (std::int32_t v = 0; v < piece.graph.size(); ++v)
      weights.at((*parts)[v]) += piece.graph.weights[v];
    counts.add(FactorCounts::of(weights[in_separator], border), like_it);
    rows_left -= like_it * weights[in_separator];
    piece = piece.half(*parts, weights[1] > weights[0] ? 1 : 0);
  }
  return counts;
}

std::vector<std::int32_t> Dissection::order(const Communicator& comm) {
  std::vector<std::int32_t> places;
  agree(comm, [&] {
    places.resize(graph_.size());
    order_piece(whole(), 0, {0, comm.size()}, comm.rank(), places);
  });
  separators_.clear();
  comm.reduce(std::span(places), MPI_MAX);
  return places;
}

// All of `ranks` find the same separator, which saves them a message.
void Dissection::order_piece(const Piece& piece, std::int32_t first_place, Range ranks, int rank,
                             std::vector<std::int32_t>& places) {
  constexpr std::int32_t least_shared_vertices = 2000;
  constexpr std::uint64_t most_pieces = 64;
  const bool is_cut = piece.graph.size() >= least_shared_vertices && piece.path < most_pieces;
  const std::vector<std::int32_t>* parts = is_cut ? separator_of(piece) : nullptr;
  if (parts == nullptr) {
    if (rank != ranks.first) return;
    const std::vector<std::int32_t> own = metis_order(piece.graph);
    for (std::int32_t v = 0; v < piece.graph.size(); ++v)
      places[piece.vertices[v]] = first_place + own[v];
    return;
  }
  std::int32_t place = first_place;
  for (const int side : {0, 1}) {
    const Range share = even_share(ranks.size(), side, 2);
    const Range takers =
        ranks.size() == 1 ? ranks : Range{ranks.first + share.first, ranks.first + share.last};
    if (takers.contains(rank)) order_piece(piece.half(*parts, side), place, takers, rank, places);
    place += static_cast<std::int32_t>(std::count(parts->begin(), parts->end(), side));
  }
  for (std::int32_t v = 0; v < piece.graph.size(); ++v) {
    if ((*parts)[v] == in_separator) places[piece.vertices[v]] = place++;
  }
}

}  // namespace foxgrid::detail
