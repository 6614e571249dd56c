// Runs of rows in the chosen order are compact parts, with METIS's as the measure.
#include <metis.h>

#include <numeric>
#include <random>

#include "api/session.hpp"
#include "mpi/whole_list.hpp"
#include "setup/reordering.hpp"
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

using Neighbours = std::vector<std::vector<idx_t>>;  // of each node, without itself
using detail::GridShape;

// The 7-point stencil, or else the edges of cubes that are cut into six tetrahedra each.
Neighbours box(const GridShape& shape, bool of_tetrahedra) {
  Neighbours graph(shape[0] * shape[1] * shape[2]);
  const GridShape strides{shape[1] * shape[2], shape[2], 1};
  for (idx_t node = 0; node < std::ssize(graph); ++node) {
    for (unsigned axes = 1; axes < 8; ++axes) {
      std::int64_t other = node;
      bool is_edge = of_tetrahedra || std::has_single_bit(axes);
      for (unsigned axis = 0; axis < 3; ++axis) {
        if ((axes >> axis & 1U) == 0) continue;
        is_edge = is_edge && node / strides[axis] % shape[axis] + 1 < shape[axis];
        other += strides[axis];
      }
      if (!is_edge) continue;
      graph[node].push_back(static_cast<idx_t>(other));
      graph[other].push_back(node);
    }
  }
  return graph;
}

Neighbours numbered_at_random(const Neighbours& graph) {
  std::vector<idx_t> numbers(graph.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  Neighbours result(graph.size());
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const idx_t other : graph[node]) result[numbers[node]].push_back(numbers[other]);
  }
  return result;
}

constexpr idx_t part_count = 32;

double ghosts_of(const Neighbours& graph, const std::vector<idx_t>& parts) {
  double ghosts = 0;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    std::uint64_t wanted_by = 0;
    for (const idx_t other : graph[node]) wanted_by |= std::uint64_t{1} << parts[other];
    ghosts += std::popcount(wanted_by & ~(std::uint64_t{1} << parts[node]));
  }
  return ghosts;
}

std::vector<idx_t> parts_by_metis(const Neighbours& graph) {
  std::vector<idx_t> starts{0};
  std::vector<idx_t> all;
  for (const std::vector<idx_t>& others : graph) {
    all.insert(all.end(), others.begin(), others.end());
    starts.push_back(static_cast<idx_t>(all.size()));
  }
  auto size = static_cast<idx_t>(graph.size());
  idx_t constraints = 1;
  idx_t count = part_count;
  idx_t cut = 0;
  std::vector<idx_t> parts(size);
  EXPECT_EQ(METIS_PartGraphKway(&size, &constraints, starts.data(), all.data(), nullptr, nullptr,
                                nullptr, &count, nullptr, nullptr, nullptr, &cut, parts.data()),
            METIS_OK);
  return parts;
}

// The new numbers of all rows. Empty if they stay.
std::vector<std::int64_t> order_on(const Context& context, const Neighbours& graph, int block) {
  const detail::Runtime& runtime = *detail::Access::session(context);
  const detail::Range own = own_rows(context, std::ssize(graph) * block);
  detail::Csr<double> csr;
  for (std::int64_t row = own.first; row < own.last; ++row) {
    std::vector<idx_t> nodes = graph[row / block];
    nodes.push_back(static_cast<idx_t>(row / block));
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    for (const std::int64_t node : nodes) {
      for (int unknown = 0; unknown < block; ++unknown) csr.add(node * block + unknown, 1);
    }
    csr.end_row();
  }
  const auto a = detail::distribute_rows(runtime, std::move(csr));
  const auto order = detail::OrderChoice(runtime, a, {}, block).order();
  return order ? detail::on_all_ranks(runtime.comm(), order->targets) : std::vector<std::int64_t>();
}

class Parts : public testing::Test {
 protected:
  // Of equal runs of the order, which must be that of one rank. A mesh should have a multiple of 32
  // leaves, or those would not be the ranks' parts.
  double ghosts_over_metis(const Neighbours& graph, int block = 1) {
    const std::vector<std::int64_t> order = order_on(context, graph, block);
    if (context.rank() > 0) return 0;
    EXPECT_TRUE(order == order_on(alone, graph, block));
    std::vector<std::int64_t> sorted = order;
    std::sort(sorted.begin(), sorted.end());
    std::vector<std::int64_t> rows(graph.size() * block);
    std::iota(rows.begin(), rows.end(), 0);
    EXPECT_TRUE(sorted == rows);
    std::vector<idx_t> parts;
    for (std::size_t row = 0; row < rows.size(); row += block)
      parts.push_back(static_cast<idx_t>(order.at(row) * part_count / std::ssize(rows)));
    return ghosts_of(graph, parts) / ghosts_of(graph, parts_by_metis(graph));
  }

  Context alone{MPI_COMM_SELF, {.device = "cpu", .threads = 2}};
  Context context{MPI_COMM_WORLD, {.device = "cpu", .threads = 1}};
};

TEST_F(Parts, OfAMeshNumberedAtRandomAreCompact) {
  EXPECT_LE(ghosts_over_metis(numbered_at_random(box({48, 32, 16}, true))), 1.5);
  // Nodes of five rows lie across the ends of leaves.
  EXPECT_LE(ghosts_over_metis(numbered_at_random(box({192, 128, 1}, true)), 5), 1.5);
}

TEST_F(Parts, AreNotSpoiltByAHubOrByIslands) {
  Neighbours graph = box({48, 32, 16}, true);
  const auto hub = static_cast<idx_t>(graph.size());
  graph.emplace_back();
  for (idx_t node = 0; node < hub; node += 40) {
    graph[hub].push_back(node);
    graph[node].push_back(hub);
  }
  for (idx_t first = hub + 1; first < 2 * hub; first += 3)
    graph.insert(graph.end(), {{first + 1}, {first, first + 2}, {first + 1}});
  EXPECT_LE(ghosts_over_metis(numbered_at_random(graph)), 2);
}

TEST_F(Parts, OfAGridAreCompactWhicheverAxisIsLongest) {
  for (const GridShape& shape : {GridShape{32, 32, 32}, {16, 20, 96}, {20, 90, 16}})
    EXPECT_LE(ghosts_over_metis(box(shape, false)), 2) << shape[2];
  EXPECT_LE(ghosts_over_metis(box({70, 72, 1}, true), 6), 1.5);
}

TEST_F(Parts, AreLeftAloneWhereNoOrderWouldHelp) {
  EXPECT_TRUE(order_on(context, box({400, 8, 8}, false), 1).empty());
  Neighbours network(20'000);
  std::mt19937 random(1);
  for (int link = 0; link < 60'000; ++link) {
    const auto from = static_cast<idx_t>(random() % network.size());
    const auto to = static_cast<idx_t>(random() % network.size());
    network[from].push_back(to);
    network[to].push_back(from);
  }
  EXPECT_TRUE(order_on(context, network, 1).empty());
}

TEST_F(Parts, AreNotMadeOfAGridWithHoles) {
  const Neighbours whole = box({30, 30, 30}, false);
  for (const std::uint64_t one_in : {6, 10, 40}) {
    std::vector<idx_t> numbers(whole.size(), -1);
    idx_t count = 0;
    for (std::size_t node = 0; node < whole.size(); ++node) {
      if (detail::scramble(node) % one_in != 0) numbers[node] = count++;
    }
    Neighbours graph(count);
    for (std::size_t node = 0; node < whole.size(); ++node) {
      for (const idx_t other : whole[node]) {
        if (std::min(numbers[node], numbers[other]) >= 0)
          graph[numbers[node]].push_back(numbers[other]);
      }
    }
    EXPECT_TRUE(order_on(context, graph, 1).empty()) << one_in;
  }
}

TEST(Grids, AreFoundFromTheirStencils) {
  const auto shape_of = [](std::int64_t nodes, std::vector<std::int64_t> offsets) {
    return detail::find_grid(nodes, offsets);
  };
  EXPECT_EQ(shape_of(24'000, {-1200, -40, -1, 1, 40, 1200}), (GridShape{20, 30, 40}));
  EXPECT_EQ(shape_of(15'500, {1, 124}), (GridShape{125, 124, 1}));
  EXPECT_EQ(shape_of(15'500, {1, 124, 125, 126}), (GridShape{124, 125, 1}));
  EXPECT_EQ(shape_of(24'001, {1, 40, 1200}), std::nullopt);
}

}  // namespace
}  // namespace foxgrid::test
