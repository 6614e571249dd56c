// Kinds of matrices on which plain smoothed aggregation stalls or fills up.
#include "support/meshes.hpp"

namespace foxgrid::test::awkward {
namespace {

constexpr SolverOptions amg{.preconditioner = Preconditioner::amg};
constexpr std::int64_t side = 60;

// Held along one edge, with a load everywhere.
Mesh grounded(Mesh mesh) {
  for (std::int64_t i = 0; i < side; ++i) mesh.rows[i][i] += 1;
  for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.b[i] = 1.5 + random_at(4, i);
  return mesh;
}

Mesh unjoined(std::int64_t rows) {
  return {{decltype(Problem::rows)(rows), std::vector<double>(rows)}};
}

using AwkwardMultigrid = OnAnyRanks;

TEST_F(AwkwardMultigrid, CoarsensAcrossStretchedElements) {
  constexpr double length = 100;
  Mesh mesh = unjoined(side * side);
  for (std::int64_t i = 0; i + side < mesh.n(); ++i) {
    if ((i + 1) % side == 0) continue;
    for (const std::int64_t corner : {0, 1}) {
      mesh.couple(i + corner * side, i + corner * side + 1, (2 / length - length) / 6);
      mesh.couple(i + corner, i + corner + side, (2 * length - 1 / length) / 6);
      mesh.couple(i + corner, i + 1 - corner + side, (length + 1 / length) / 6);
    }
  }
  EXPECT_LE(iterations(grounded(mesh), amg), 25);
}

TEST_F(AwkwardMultigrid, FindsTheModeOfScaledRows) {
  Mesh mesh = grounded(lattice(side, side));
  const auto scale = [](std::int64_t i) { return std::pow(4, random_at(6, i)); };
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    for (auto& [j, value] : mesh.rows[i]) value *= scale(i) * scale(j);
  }
  EXPECT_LE(iterations(mesh, amg), 25);
}

TEST_F(AwkwardMultigrid, LetsSoftNodesFollowStiffInclusions) {
  constexpr std::int64_t wide = 200;
  const auto is_stiff = [](std::int64_t i) { return i % wide % 20 >= 10 && i / wide % 20 >= 10; };
  const Mesh mesh = grounded(
      lattice(wide, wide, [&](auto i, auto j) { return is_stiff(i) && is_stiff(j) ? 1e4 : 1; }));
  EXPECT_LE(iterations(mesh, {.preconditioner = Preconditioner::amg, .rtol = 1e-5}), 18);
}

// A ring's worth of links, and twice as many more between nodes of which a few are popular.
Mesh network(std::int64_t n, const std::function<double(std::int64_t)>& weight_of_link) {
  Mesh mesh = unjoined(n);
  const auto popular = [&](std::int64_t seed, std::int64_t link) {
    return static_cast<std::int64_t>(static_cast<double>(n - 1) *
                                     std::pow(random_at(seed, link), 4));
  };
  for (std::int64_t link = 1; link < 3 * n; ++link) {
    const std::int64_t from = link < n ? link - 1 : popular(1, link);
    const std::int64_t to = link < n ? link : popular(2, link);
    if (from != to) mesh.couple(from, to, weight_of_link(link));
  }
  return mesh;
}

TEST_F(AwkwardMultigrid, NeitherStallsNorFillsUpOnANetwork) {
  const auto expect = [&](std::int64_t n, std::int64_t most,
                          const std::function<double(std::int64_t)>& weight) {
    EXPECT_LE(iterations(grounded(network(n, weight)), amg), most);
    EXPECT_LT(setup.complexity, 3);
  };
  expect(6000, 25, [](auto link) { return std::pow(1000, random_at(3, link)); });
  expect(3000, 25, [](auto link) { return random_at(3, link) > 0.5 ? 1e4 : 1; });
  expect(3000, 25, [](auto /*link*/) { return 1; });
  // Nearly a line, on which each node follows the next. Its one tree is cut into pieces.
  expect(3000, 40, [](auto link) { return link < 3000 ? 10 + static_cast<double>(link) : 1; });
}

// Rock with wells. Weights at random make the least of its aggregates.
TEST_F(AwkwardMultigrid, DoesNotTakeAMeshWithHubsForANetwork) {
  constexpr std::int64_t edge = 22;
  Mesh mesh = unjoined(edge * edge * edge);
  for (std::int64_t i = 0; i < mesh.n(); ++i) {
    for (const std::int64_t step : {std::int64_t{1}, edge, edge * edge}) {
      if (i / step % edge > 0) mesh.couple(i, i - step, std::pow(3, random_at(i, step)));
    }
  }
  for (std::int64_t link = 0; link < 12 * std::int64_t{26}; ++link)
    mesh.couple(800 * (link % 12) + 300, 800 * (link % 12) + 301 + link / 12, 1e-3);
  EXPECT_LE(iterations(grounded(mesh), amg), 18);
}

TEST_F(AwkwardMultigrid, DoesNotTakeAHubForAPenalty) {
  Mesh mesh = grounded(lattice(side, side));
  const std::int64_t hub = mesh.n() - 1;
  for (std::int64_t link = 1; link <= 1000; ++link) mesh.couple(hub, hub - link, 1000);
  Solver<double> solver(sparse_matrix<double>(alone, mesh), amg);
  EXPECT_EQ(solver.setup().penalty_rows, 1);
  std::vector<double> load(mesh.n());  // that moves every node by 1
  std::fill_n(load.begin(), side, 1);
  solver.precondition(load, load);
  EXPECT_GT(load[hub], 0.2);
}

// In single precision, a second cycle would turn the rounding of this mode into noise.
TEST_F(AwkwardMultigrid, CopesWithABodyThatIsHeldWeakly) {
  Mesh mesh = lattice(300, 150, [](auto i, auto j) { return std::pow(100, random_at(i, j)); });
  mesh.rows[0][0] += 1e-4;
  for (std::int64_t i = 0; i < mesh.n(); ++i) mesh.b[i] = random_at(4, i);
  EXPECT_LE(iterations(mesh, {.preconditioner = Preconditioner::amg, .rtol = 1e-4}), 40);
  EXPECT_GT(setup.levels, 3);
}

TEST_F(AwkwardMultigrid, LosesLittleOnTheManyLevelsOfALine) {
  EXPECT_LE(iterations(poisson({18'000, 1, 1}), amg), 12);
  EXPECT_GT(setup.levels, 3);
}

// With no hubs to show what it is, only the counts of its products do.
TEST_F(AwkwardMultigrid, DoesNotFillUpOnARandomGraph) {
  constexpr std::int64_t n = 24'000;
  Mesh mesh = unjoined(n);
  for (std::int64_t link = 0; link < 3 * n; ++link) {
    const std::int64_t from = link % n;
    const auto other = static_cast<std::int64_t>(detail::hash_pair(1, link) % n);
    const std::int64_t to = link < n ? (from + 1) % n : other;
    if (from != to) mesh.couple(from, to, std::pow(30, random_at(3, link)));
  }
  EXPECT_LE(iterations(grounded(mesh), amg), 25);
  EXPECT_LT(setup.complexity, 3);
}

TEST_F(AwkwardMultigrid, ADenseRowDoesNotFillTheLevels) {
  const Mesh body = grounded(lattice(side, side));
  for (const int block : {1, 2}) {
    Mesh mesh = unjoined((body.n() + 1) * block);
    for (std::int64_t i = 0; i < body.n() * block; ++i) {
      for (const auto& [j, value] : body.rows[i / block])
        mesh.rows[i][j * block + i % block] = value;
    }
    for (std::int64_t i = 0; i < body.n() * block; ++i)
      mesh.couple(i, body.n() * block + i % block, 1e-3);
    EXPECT_LE(
        iterations(grounded(mesh), {.preconditioner = Preconditioner::amg, .block_size = block}),
        25);
    EXPECT_LT(setup.complexity, 1.5);
  }
}

}  // namespace
}  // namespace foxgrid::test::awkward
