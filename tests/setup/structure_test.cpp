// Supports, coordinates, and the order of the nodes.
#include <numeric>
#include <random>
#include <set>

#include "api/session.hpp"
#include "setup/nodes.hpp"
#include "setup/sparse_system.hpp"
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// Node i becomes node order[i].
Mesh renumbered(const Mesh& mesh, const std::vector<std::int64_t>& order) {
  const std::int64_t nodes = std::ssize(order);
  const std::int64_t block = mesh.n() / nodes;
  const auto moved = [&](std::int64_t row) { return order[row / block] * block + row % block; };
  Mesh result = mesh;
  for (std::int64_t row = 0; row < mesh.n(); ++row) {
    result.rows[moved(row)].clear();
    for (const auto& [col, value] : mesh.rows[row]) result.rows[moved(row)][moved(col)] = value;
    result.b[moved(row)] = mesh.b[row];
  }
  for (std::int64_t e = 0; e < std::ssize(mesh.coordinates); ++e)
    result.coordinates[e / nodes * nodes + order[e % nodes]] = mesh.coordinates[e];
  return result;
}

Mesh shuffled(const Mesh& mesh, std::int64_t block) {
  std::vector<std::int64_t> order(mesh.n() / block);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  return renumbered(mesh, order);
}

// The rows of these dofs, in their order.
Problem selected(const Mesh& whole, const std::vector<Dof>& dofs) {
  std::map<std::int64_t, std::int64_t> kept;
  for (const Dof& dof : dofs) kept.emplace(3 * dof.node + dof.component, std::ssize(kept));
  Problem part{decltype(Problem::rows)(dofs.size()), std::vector<double>(dofs.size(), 1)};
  for (const auto& [row, place] : kept) {
    for (const auto& [col, value] : whole.rows[row]) {
      if (kept.contains(col)) part.rows[place][kept[col]] = value;
    }
  }
  return part;
}

// A plane of symmetry through the origin takes one unknown from the nodes on it.
std::vector<Dof> without_planes(const Mesh& whole, const std::set<int>& normals) {
  std::vector<Dof> dofs;
  for (std::int64_t row = 0; row < whole.n(); ++row) {
    const auto component = static_cast<int>(row % 3);
    const double place = whole.coordinates[component * whole.n() / 3 + row / 3];
    if (place != 0 || !normals.contains(component)) dofs.push_back({row / 3, component});
  }
  return dofs;
}

class Structures : public OnAnyRanks {
 protected:
  Solved with_multigrid(const Context& ranks, const Problem& problem, Structure structure,
                        const std::vector<Dof>& dofs = {}) {
    if (ranks.rank() == 0) structure.dofs = dofs;
    Solver<double> solver(sparse_matrix<double>(ranks, problem),
                          {.preconditioner = Preconditioner::amg, .reordering = Reordering::graph},
                          structure);
    setup = solver.setup();
    return solve(ranks, solver, problem);
  }
};

TEST_F(Structures, ReorderingKeepsTheUsersOrderAndCutsTheTraffic) {
  Mesh pieces = poisson({60, 12, 1});  // and then many small ones
  for (std::int64_t first = pieces.n(); first < 1320; first += 3) {
    pieces.rows.insert(
        pieces.rows.end(),
        {{{first, 2}, {first + 1, -1}}, {{first, -1}, {first + 1, 2}}, {{first + 2, 1}}});
    pieces.b.resize(first + 3, 1);
  }
  Mesh without_coordinates = shuffled(beam({60, 1, 1}), 3);
  without_coordinates.coordinates.clear();
  for (const Mesh& mesh :
       {shuffled(pieces, 1), shuffled(beam({60, 1, 1}), 3), without_coordinates}) {
    const auto traffic = [&](Reordering reordering) {
      Solver<double> solver(sparse_matrix<double>(context, mesh),
                            {.iterations = 64, .reordering = reordering},
                            structure_of(context, mesh));
      std::int64_t bytes = 0;
      solve(context, solver, mesh, [&](const Progress& now) {
        if (now.iteration == 32 || now.iteration == 64)
          bytes = context.traffic().bytes_received - bytes;
        return true;
      });
      MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
      // Less the three exact sums of each iteration.
      return bytes / 32 - std::int64_t{context.ranks()} * 3 * 544;
    };
    if (context.ranks() > 1) {
      EXPECT_LT(4 * traffic(Reordering::graph), traffic(Reordering::none));
    }
    const Solved plain = run(mesh, {.iterations = 4, .reordering = Reordering::none});
    const Solved solved = run(mesh, {.iterations = 4, .reordering = Reordering::graph});
    EXPECT_THAT(solved.x, testing::Pointwise(testing::DoubleNear(1e-10), plain.x));
  }
}

TEST_F(Structures, SupportsGiveTheStraightLineAndItsForces) {
  constexpr std::int64_t length = 200;
  Problem bar{decltype(Problem::rows)(length), std::vector<double>(2 * length)};
  for (std::int64_t i = 1; i < length; ++i) bar.couple(i - 1, i, 3);
  bar.b[length] = 7;  // the second case pulls on a support
  const std::vector<Support> ends{{length - 1, 2.99}, {0, 1}};
  const bool gives = context.rank() == context.ranks() / 2;
  const Structure structure{.supports = gives ? std::span(ends) : std::span<const Support>()};
  for (const bool dense : {false, true}) {
    const SolverOptions options{
        .preconditioner = Preconditioner::amg, .rtol = 1e-12, .reordering = Reordering::graph};
    Solver<double> solver =
        dense ? Solver<double>(dense_matrix<double>(context, bar), options, structure)
              : Solver<double>(sparse_matrix<double>(context, bar), options, structure);
    EXPECT_EQ(solver.setup().nonzeros, 3 * length - 2);
    std::vector<double> x = solve(context, solver, bar).x;
    for (std::int64_t e = 0; e < 2 * length; ++e)
      EXPECT_NEAR(x[e], 1 + 0.01 * static_cast<double>(e % length), 1e-9);

    std::vector<double> b = bar.b;
    if (context.rank() > 0) x = b = {};
    const std::vector<double> forces =
        gives ? std::vector{0.03, -0.03, 0.03, -7.03} : std::vector<double>{};
    EXPECT_THAT(solver.reactions(b, x, 2), testing::Pointwise(testing::DoubleNear(1e-8), forces));
    solver.multiply(x, x, 2);
    for (std::int64_t e = 0; e < std::ssize(x); ++e) {
      EXPECT_NEAR(x[e], e % length == 0 ? -0.03 : e % length == length - 1 ? 0.03 : 0, 1e-8);
    }
  }
}

TEST_F(Structures, DofsGiveRotationsToUnevenNodes) {
  const Mesh whole = beam({40, 2, 2});
  const std::vector<Dof> dofs = without_planes(whole, {1});
  const Problem half = selected(whole, dofs);
  const Solved translated = with_multigrid(context, half, {}, dofs);
  EXPECT_EQ(setup.modes, 3);
  const Solved turned = with_multigrid(context, half, structure_of(context, whole), dofs);
  EXPECT_EQ(setup.modes, 6);
  EXPECT_EQ(setup.options.block_size, 1);
  EXPECT_EQ(turned.status, Status::converged);
  EXPECT_LT(3 * turned.iterations, 2 * translated.iterations);
  EXPECT_TRUE(turned.x == with_multigrid(alone, half, structure_of(alone, whole), dofs).x);
}

TEST_F(Structures, TheMatrixShowsTheDofsThatAreNotGiven) {
  const Mesh in_order = beam({12, 4, 4});
  for (const Mesh& whole : {in_order, shuffled(in_order, 3)}) {
    std::vector<Dof> by_component = without_planes(whole, {});
    std::stable_sort(by_component.begin(), by_component.end(),
                     [](Dof a, Dof b) { return a.component < b.component; });
    for (const std::vector<Dof>& dofs :
         {by_component, without_planes(whole, {1}), without_planes(whole, {1, 2})}) {
      const Problem part = selected(whole, dofs);
      const Solved told = with_multigrid(alone, part, structure_of(alone, whole), dofs);
      EXPECT_TRUE(with_multigrid(context, part, structure_of(context, whole)).x == told.x);
      EXPECT_EQ(setup.modes, 6);
      with_multigrid(context, part, {});
      EXPECT_EQ(setup.modes, 3);
    }
  }
}

// The first release took any three rows for a node, and its checkpoints hold x in that order.
TEST_F(Structures, TheEvenNodesAreKeptBesideThoseThatTheMatrixShows) {
  const Mesh whole = beam({12, 4, 4});
  std::vector<Dof> dofs = without_planes(whole, {});
  std::stable_sort(dofs.begin(), dofs.end(),
                   [](Dof a, Dof b) { return a.component < b.component; });
  const Problem by_component = selected(whole, dofs);
  detail::Csr<double> csr;
  for (const auto& row : by_component.rows) {
    for (const auto& [column, value] : row) csr.add(column, value);
    csr.end_row();
  }
  detail::Runtime& runtime = *detail::Access::session(alone);
  const auto rows = detail::distribute_rows(runtime, std::move(csr));
  const detail::Nodes nodes = detail::given_nodes(
      runtime, detail::SparseSystem<double>(runtime, rows), 0, structure_of(alone, whole));
  EXPECT_EQ(std::pair(nodes.block, nodes.even.block), std::pair(1, 3));
  std::vector<double> places;
  for (const auto& axis : nodes.even.axes) places.insert(places.end(), axis.begin(), axis.end());
  EXPECT_EQ(places, whole.coordinates);
}

TEST_F(Structures, LayersAreNotTakenForComponents) {
  const Mesh three_layers = beam({3, 6, 6});
  with_multigrid(context, three_layers, structure_of(context, three_layers));
  EXPECT_EQ(setup.options.block_size, 3);
  with_multigrid(context, poisson({13, 11, 3}), {});
  EXPECT_EQ(setup.modes, 0);
}

TEST_F(Structures, WhatDoesNotFitIsRefused) {
  const auto a = sparse_matrix<double>(context, springs(12, 1));
  const auto refusal = [&](const Structure& structure, int block = 0) {
    const Structure nothing{.dimensions = structure.dimensions, .modes = structure.modes};
    return message_of([&] {
      Solver<double>(a, {.block_size = block}, context.rank() == 0 ? structure : nothing);
    });
  };
  EXPECT_THAT(refusal({}, 5), HasSubstr("nodes of 5"));
  EXPECT_THAT(refusal({.coordinates = std::vector<double>(10), .dimensions = 2}),
              HasSubstr("of 5 nodes"));
  EXPECT_THAT(refusal({.coordinates = std::vector<double>(12, std::nan("")), .dimensions = 3}),
              HasSubstr("NaN in the coordinates"));
  EXPECT_THAT(refusal({.near_null_space = std::vector<double>(11), .modes = 1}),
              HasSubstr("space has 11"));
  EXPECT_THAT(refusal({.dofs = std::vector<Dof>(11)}), HasSubstr("there are 11 dofs"));
  EXPECT_THAT(refusal({.dofs = std::vector<Dof>(12, {0, 32})}), HasSubstr("component 32"));
  EXPECT_THAT(refusal({.coordinates = std::vector<double>(6),
                       .dimensions = 3,
                       .dofs = std::vector<Dof>(12, {2, 0})}),
              HasSubstr("the node 2, but"));
  EXPECT_THAT(refusal({.supports = std::vector<Support>{{12, 0}}}), HasSubstr("unknown 13"));
  EXPECT_THAT(refusal({.supports = std::vector<Support>{{3, 0}, {3, 1}}}),
              HasSubstr("fixed at both"));
}

}  // namespace
}  // namespace foxgrid::test
