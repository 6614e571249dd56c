#include "graph/dissection.hpp"

#include <csignal>
#include <cstdlib>
#include <numeric>
#include <set>

#include "precond/direct/factor_plan.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

Graph grid_graph(int nx, int ny, int nz) {
  Graph graph;
  for (int v = 0; v < nx * ny * nz; ++v) {
    for (const auto& [step, count] : {std::pair{1, nx}, {nx, ny}, {nx * ny, nz}}) {
      if (v / step % count > 0) graph.neighbours.push_back(v - step);
      if (v / step % count < count - 1) graph.neighbours.push_back(v + step);
    }
    graph.starts.push_back(static_cast<std::int32_t>(graph.neighbours.size()));
    graph.weights.push_back(1);
  }
  return graph;
}

class Ordering : public testing::Test {
 protected:
  AssemblyTree tree_of(const Graph& graph) {
    return build_assembly_tree(graph, Dissection(graph).order(all), {});
  }

  Meter meter;
  Communicator all{MPI_COMM_WORLD, meter};
  Communicator alone{MPI_COMM_SELF, meter};
};

TEST_F(Ordering, DependsOnTheGraphAlone) {
  const Graph graph = grid_graph(110, 90, 1);
  Dissection estimated(graph);
  estimated.estimate();
  std::vector<std::int32_t> places = estimated.order(all);
  EXPECT_EQ(places, Dissection(graph).order(alone));
  std::sort(places.begin(), places.end());
  EXPECT_EQ(std::adjacent_find(places.begin(), places.end()), places.end());
  EXPECT_EQ(places.back(), graph.size() - 1);
}

// NOLINTBEGIN(concurrency-mt-unsafe, cert-msc*)
TEST_F(Ordering, LeavesTheCallersRandomNumbersAndSignalsAlone) {
  std::srand(7);
  const std::array expected{std::rand(), std::rand()};
  struct sigaction before {};
  struct sigaction own {};
  own.sa_handler = [](int) {};
  own.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &own, &before);
  std::srand(7);
  EXPECT_EQ(std::rand(), expected[0]);
  Dissection(grid_graph(30, 30, 1)).order(alone);
  EXPECT_EQ(std::rand(), expected[1]);
  sigaction(SIGTERM, &before, &own);
  EXPECT_EQ(own.sa_flags & (SA_RESTART | SA_RESETHAND), SA_RESTART);
}
// NOLINTEND(concurrency-mt-unsafe, cert-msc*)

TEST_F(Ordering, TheFrontsHoldTheFillOfAPlainElimination) {
  const Graph graph = grid_graph(9, 8, 7);
  const AssemblyTree tree = tree_of(graph);
  std::vector<std::set<std::int32_t>> below(graph.size());
  for (std::int32_t v = 0; v < graph.size(); ++v) {
    for (const std::int32_t u : graph.around(v)) {
      if (tree.position_of[u] > tree.position_of[v])
        below[tree.position_of[v]].insert(tree.position_of[u]);
    }
  }
  for (std::int32_t j = 0; j < graph.size(); ++j) {
    const AssemblyTree::Node& front = tree.fronts[tree.front_at[j]];
    std::set<std::int32_t> rows;
    for (const std::int32_t i : below[j]) rows.insert(tree.row_in(front, i));
    ASSERT_EQ(rows.size(), below[j].size());
    if (rows.empty()) continue;
    EXPECT_LT(*rows.rbegin(), front.order);
    if (j + 1 == front.first + front.pivots) {
      EXPECT_EQ(std::ssize(rows), front.border());
    }
    below[*below[j].begin()].insert(std::next(below[j].begin()), below[j].end());
  }
}

TEST_F(Ordering, TheEstimateIsWithinAFactorOfTwo) {
  for (const Graph& graph : {grid_graph(20, 20, 20), grid_graph(150, 12, 8)}) {
    const double ratio = Dissection(graph).estimate().operations / tree_of(graph).counts.operations;
    EXPECT_GT(ratio, 0.5);
    EXPECT_LT(ratio, 2);
  }
}

TEST_F(Ordering, ARanksShareOfTheFactorFallsWithTheRanks) {
  const AssemblyTree tree = tree_of(grid_graph(30, 30, 30));
  std::int64_t whole = 0;
  for (const int ranks : {1, 2, 3, 4, 7, 8, 12, 16}) {
    const std::vector<FrontTeam> teams = map_to_ranks(tree, subtree_work(tree), ranks);
    std::vector<std::int64_t> shares(ranks);
    for (std::size_t f = 0; f < teams.size(); ++f) {
      for (int rank = teams[f].first; teams[f].has(rank); ++rank)
        shares[rank] += teams[f].shape(tree.fronts[f], 1, rank).factor_values();
    }
    if (ranks == 1) whole = shares[0];
    EXPECT_EQ(std::accumulate(shares.begin(), shares.end(), std::int64_t{0}), whole);
    EXPECT_LT(*std::max_element(shares.begin(), shares.end()), 1.6 * whole / ranks) << ranks;
  }
}

}  // namespace
}  // namespace foxgrid::detail
