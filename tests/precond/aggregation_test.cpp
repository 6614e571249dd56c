// Aggregation, against a serial greedy choice of roots.
#include "precond/amg/aggregation.hpp"

#include <numeric>
#include <set>

#include "mpi/whole_list.hpp"
#include "precond/amg/leader_trees.hpp"
#include "support/block_matrices.hpp"

namespace foxgrid::test {
namespace {

using detail::Aggregates;
using Graph = std::vector<std::set<std::int64_t>>;

// Nodes take their turn by falling priority. One becomes a root unless a root is within two links.
// Then, twice, each free node joins the aggregate that it has the most links to.
std::vector<std::int64_t> plain_aggregates(const Graph& graph) {
  std::vector<std::int64_t> turns(graph.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::sort(turns.begin(), turns.end(),
            [](auto a, auto b) { return detail::scramble(a) > detail::scramble(b); });
  std::set<std::int64_t> roots;
  std::set<std::int64_t> covered;
  for (const std::int64_t node : turns) {
    if (graph[node].empty() || covered.contains(node)) continue;
    roots.insert(node);
    for (const std::int64_t near : graph[node]) {
      covered.insert(near);
      covered.insert(graph[near].begin(), graph[near].end());
    }
  }

  std::vector<std::int64_t> of_node(graph.size(), detail::no_aggregate);
  std::int64_t count = 0;
  for (const std::int64_t root : roots) of_node[root] = count++;
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<std::int64_t> before = of_node;
    for (std::size_t node = 0; node < graph.size(); ++node) {
      std::int64_t most = 0;
      for (const std::int64_t near : graph[node]) {
        if (before[node] != detail::no_aggregate || before[near] == detail::no_aggregate) continue;
        const std::int64_t links =
            std::count_if(graph[node].begin(), graph[node].end(),
                          [&](auto to) { return before[to] == before[near]; });
        if (links > std::exchange(most, std::max(most, links))) of_node[node] = before[near];
      }
    }
  }
  return of_node;
}

class Aggregation : public WithBlocks {
 protected:
  // The matrix has equal links along `strong`, far weaker ones along `weak`, and a unit diagonal.
  void expect_plain_aggregates(const Graph& strong, const Graph& weak, int block) {
    PlainBlocks a{std::ssize(strong), block, block, decltype(a.rows)(strong.size())};
    const auto times_identity = [&](double factor) {
      std::vector<double> values(std::int64_t{block} * block);
      for (int i = 0; i < block; ++i) values[i * block + i] = factor;
      return values;
    };
    for (std::int64_t node = 0; node < a.cols; ++node) {
      a.rows[node][node] = times_identity(1);
      for (const std::int64_t other : weak[node]) a.rows[node][other] = times_identity(-0x1p-10);
      for (const std::int64_t other : strong[node]) a.rows[node][other] = times_identity(-0.125);
    }
    const detail::Range own = own_rows(context, a.cols);
    const detail::BlockMatrix on_host = distributed(a);
    const detail::LevelMatrix level(site, on_site(site, on_host),
                                    site.uploaded(std::vector<double>(own.size() * block, 1)));
    const Aggregates found = aggregate(site, level);
    const std::vector<std::int64_t> expected = plain_aggregates(strong);
    EXPECT_EQ(site.downloaded(found.of_node.own()),
              std::vector(expected.begin() + own.first, expected.begin() + own.last));
    EXPECT_EQ(found.roots.total(), *std::max_element(expected.begin(), expected.end()) + 1);
    std::size_t links = 0;
    for (std::int64_t node = own.first; node < own.last; ++node) links += strong[node].size();
    const std::vector<std::uint8_t> is_strong = site.downloaded(found.is_strong);
    EXPECT_EQ(std::count(is_strong.begin(), is_strong.end(), 1), links);
  }

  static void link(Graph& graph, std::int64_t a, std::int64_t b) {
    if (a == b) return;
    graph[a].insert(b);
    graph[b].insert(a);
  }
};

TEST_F(Aggregation, OfARandomGraphWithLoneNodes) {
  constexpr std::int64_t n = 600;
  Graph graph(n);
  for (std::int64_t e = 0; e < 2 * n; ++e)
    link(graph, detail::hash_pair(1, e) % n, detail::hash_pair(2, e) % n);
  ASSERT_GT(std::count(graph.begin(), graph.end(), Graph::value_type()), 0);
  for (const int block : {1, 3}) expect_plain_aggregates(graph, Graph(n), block);
}

TEST_F(Aggregation, FollowsTheStrongDirectionOfAStretchedGrid) {
  constexpr std::int64_t side = 20;
  Graph along(side * side);
  Graph across(side * side);
  for (std::int64_t node = 0; node < side * side; ++node) {
    if (node % side > 0) link(along, node, node - 1);
    if (node >= side) link(across, node, node - side);
  }
  expect_plain_aggregates(along, across, 1);
}

// Of a chain with these links, which is held as much as `ground` says.
class ChainAggregation : public WithBlocks {
 protected:
  template <class Aggregate>
  std::vector<std::int64_t> aggregates_of(const std::vector<double>& links,
                                          const std::map<std::int64_t, double>& ground,
                                          const Aggregate& find) {
    PlainBlocks a{std::ssize(links) + 1, 1, 1, decltype(a.rows)(links.size() + 1)};
    for (std::int64_t node = 0; node < a.cols; ++node)
      a.rows[node][node] = {ground.contains(node) ? ground.at(node) : 0};
    for (std::int64_t node = 0; node + 1 < a.cols; ++node) {
      a.rows[node][node + 1] = a.rows[node + 1][node] = {-links[node]};
      for (const std::int64_t end : {node, node + 1}) a.rows[end][end][0] += links[node];
    }
    const detail::Range own = own_rows(context, a.cols);
    std::vector<double> inverse;
    for (auto node = own.first; node < own.last; ++node)
      inverse.push_back(1 / a.rows[node][node][0]);
    const detail::BlockMatrix on_host = distributed(a);
    const detail::LevelMatrix level(site, on_site(site, on_host), site.uploaded(inverse));
    const Aggregates found = find(level, site.uploaded(std::vector<double>(own.size(), 1)));
    return detail::on_all_ranks(runtime.comm(), site.downloaded(found.of_node.own()));
  }

  std::vector<std::int64_t> trees_of(const std::vector<double>& links,
                                     const std::map<std::int64_t, double>& ground = {}) {
    return aggregates_of(links, ground, [&](const detail::LevelMatrix& level, const auto& mode) {
      return leader_trees(site, level, mode);
    });
  }
};

TEST_F(ChainAggregation, ASoftNodeIsNoRootBetweenStiffPairs) {
  std::vector<double> links;
  for (int pair = 0; pair < 40; ++pair) links.insert(links.end(), {8, 1, 1});
  links.push_back(8);
  const auto found =
      aggregates_of(links, {}, [&](const detail::LevelMatrix& level, const auto& mode) {
        return aggregate(site, level, {.least_share = 1.0 / 16, .mode = mode});
      });
  std::int64_t bridged = 0;
  for (std::size_t soft = 2; soft < found.size(); soft += 3)
    bridged += found[soft - 2] == found[soft + 2] ? 1 : 0;
  EXPECT_EQ(bridged, 0);
}

TEST_F(ChainAggregation, NodesFollowTheirHeaviestLinks) {
  EXPECT_EQ(trees_of({1, 9, 3, 2, 5, 7, 4, 6}),
            (std::vector<std::int64_t>{0, 0, 0, 0, 1, 1, 1, 2, 2}));
}

TEST_F(ChainAggregation, ANodeThatTheGroundHoldsIsLeftOut) {
  EXPECT_EQ(trees_of({9, 1, 2, 9}, {{2, 100}}),
            (std::vector<std::int64_t>{0, 0, detail::no_aggregate, 1, 1}));
}

TEST_F(ChainAggregation, ADeepTreeIsCutIntoShortPieces) {
  std::vector<double> links(600);
  std::iota(links.begin(), links.end(), 1);
  const std::vector<std::int64_t> found = trees_of(links);
  EXPECT_EQ(found.front(), 0);
  EXPECT_TRUE(std::is_sorted(found.begin(), found.end()));
  EXPECT_LT(found.back(), 240);
  for (std::size_t node = 16; node < found.size(); ++node) EXPECT_NE(found[node - 16], found[node]);
}

}  // namespace
}  // namespace foxgrid::test
