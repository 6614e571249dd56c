// Small products would reach few of the plans by their costs, so here every candidate is run.
#include <fmt/core.h>

#include <random>

#include "api/session.hpp"
#include "dense/arrangement.hpp"
#include "dense/multiply.hpp"
#include "support/helpers.hpp"

namespace foxgrid::test {
namespace {

using detail::Axis;
using detail::BlockCyclic;
using detail::Transposition;
using Entry = std::complex<float>;

Entry gaussian_integer(int seed, std::int64_t i, std::int64_t j) {
  return {static_cast<float>(std::round(8 * random_at(seed, i, j))),
          static_cast<float>(std::round(8 * random_at(seed + 3, i, j)))};
}

// A rank's part, with a gap after each column if `gap` is 1.
struct PlacedMatrix {
  PlacedMatrix(const BlockCyclic& where, int gap)
      : layout(where), rows(where.rows.count()), cols(where.cols.count()), stride(rows + gap) {}

  [[nodiscard]] std::vector<Entry> values(
      const std::function<Entry(std::int64_t, std::int64_t)>& entry) const {
    std::vector<Entry> all(stride * cols, 77);
    for (std::int64_t j = 0; j < cols; ++j) {
      for (std::int64_t i = 0; i < rows; ++i) {
        all[j * stride + i] = entry(layout.rows.global(i), layout.cols.global(j));
      }
    }
    return all;
  }

  template <class V>
  [[nodiscard]] detail::GridView<V> over(V* data) const {
    return {layout, {data, rows, cols, stride}};
  }

  BlockCyclic layout;
  std::int64_t rows, cols, stride;
};

// Layers that are bands of C's grid, and an arrangement that may leave ranks idle.
std::vector<detail::fox::Arrangement> some_arrangements(Grid grid, std::mt19937& random) {
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  const std::vector<Grid> bands = all_grids(grid.rows);
  const Grid band = bands[random() % bands.size()];
  const int ranks = grid.rows * grid.cols;
  const int layers = up_to(std::min(ranks, 3));
  const int rows = up_to(ranks / layers);
  return {{band.rows, grid.cols, band.cols}, {rows, ranks / layers / rows, layers}};
}

TEST(GemmPlans, EveryCandidateGivesTheProduct) {
  const Context context(MPI_COMM_WORLD, under_test());
  detail::Runtime& runtime = *detail::Access::session(context);
  std::mt19937 random(context.ranks());
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (const Grid grid : all_grids(context.ranks())) {
    for (int trial = 0; trial < (under_test().device == "cpu" ? 24 : 4); ++trial) {
      const int m = 1 + below(45);
      const int n = 1 + below(45);
      const int k = 1 + below(45);
      const auto deal = [&](int size, int parts, bool may_replicate) {
        if (may_replicate && below(8) == 0) return Axis::whole(size);
        const int first_block = 1 + below(7);
        const int block = 1 + below(5);
        return Axis{size, block, parts, 0, below(parts), block - first_block};
      };
      const auto place = [&](int rows, int cols, bool may_replicate) {
        return BlockCyclic{deal(rows, grid.rows, may_replicate),
                           deal(cols, grid.cols, may_replicate), grid.cols}
            .at(context.rank());
      };
      const bool turns_a = trial % 4 == 1 || trial % 8 == 3;
      const bool turns_b = trial % 4 == 3;
      const PlacedMatrix c(place(m, n, false), below(2));
      BlockCyclic of_a = turns_a ? place(k, m, true) : place(m, k, true);
      BlockCyclic of_b = turns_b ? place(n, k, true) : place(k, n, true);
      if (!turns_a) of_a.rows = c.layout.rows;
      if (!turns_b) of_b.cols = c.layout.cols;
      const PlacedMatrix a(of_a, below(2));
      const PlacedMatrix b(of_b, below(2));

      const auto upload = [&](const PlacedMatrix& matrix, int seed, bool turned) {
        const auto entry = [&](std::int64_t i, std::int64_t j) {
          return turned ? std::conj(gaussian_integer(seed, j, i)) : gaussian_integer(seed, i, j);
        };
        return detail::uploaded(runtime.device(), matrix.values(entry), runtime.compute());
      };
      const auto a_values = upload(a, 0, turns_a);
      const auto b_values = upload(b, 1, turns_b);
      const auto op = [](bool turned) {
        return turned ? Transposition::conjugate : Transposition::none;
      };
      detail::fox::Multiplication<Entry> product{{1, 2},
                                                 a.over(a_values.span().data()),
                                                 b.over(b_values.span().data()),
                                                 {-1, 1},
                                                 {},
                                                 op(turns_a),
                                                 op(turns_b),
                                                 grid.rows};
      const std::vector<Entry> expected = c.values([&](std::int64_t i, std::int64_t j) {
        Entry sum = 0;
        for (int l = 0; l < k; ++l) sum += gaussian_integer(0, i, l) * gaussian_integer(1, l, j);
        return product.alpha * sum + product.beta * gaussian_integer(2, i, j);
      });

      detail::fox::ProductShape shape = shape_of(runtime, product, c.layout);
      if (trial % 3 == 0) shape.ranks_per_node = 1;
      std::vector<detail::fox::Plan> plans = candidate_plans(shape);
      for (const auto& arrangement : some_arrangements(grid, random))
        plans.push_back(rearranged_plan(shape, arrangement));
      for (const auto& plan : plans) {
        SCOPED_TRACE(fmt::format(
            "{}x{}, trial {}, {} in {}x{}x{} parts, {} layers, moving {} and {}", grid.rows,
            grid.cols, trial, plan.name(), plan.m.parts, plan.n.parts, plan.k.parts, plan.layers,
            plan.a.is_redistributed, plan.b.is_redistributed));
        auto c_values = upload(c, 2, false);
        product.c = c.over(c_values.span().data());
        multiply_by_plan(runtime, product, shape, plan, below(2) == 0 ? 400 : 100'000, {});
        EXPECT_EQ(detail::downloaded(runtime.device(), c_values.span(), runtime.compute()),
                  expected);
      }
    }
  }
}

detail::fox::ProductShape square_product(std::int64_t n, Grid grid, int ranks_per_node) {
  const BlockCyclic layout{Axis::checkerboard(n, grid.rows, 0),
                           Axis::checkerboard(n, grid.cols, 0)};
  return {{layout, false}, {layout, true}, layout, 0, false, ranks_per_node};
}

// Rows, columns and layers, as the command would choose them.
std::array<int, 3> arrangement_for(std::int64_t n, int ranks, int ranks_per_node,
                                   std::int64_t limit = 1 << 22) {
  const auto usual = square_product(n, choose_grid(ranks, n, n), ranks_per_node);
  const auto shape = on_grid(usual, best_grid_rows(usual, 0, limit));
  const auto [rows, cols, layers] = choose_plan(shape, 0, limit).arrangement();
  return {rows, cols, layers};
}

TEST(GemmArrangements, LayersAreTakenWhereTheySaveTrafficAndFit) {
  EXPECT_EQ(arrangement_for(2048, 16, 16), (std::array{4, 4, 1}));
  EXPECT_EQ(arrangement_for(2048, 64, 64), (std::array{4, 4, 4}));
  EXPECT_EQ(arrangement_for(2048, 64, 64, 100'000)[2], 1);
  EXPECT_GE(arrangement_for(2048, 256, 256)[2], 4);
}

TEST(GemmArrangements, APrimeCountLeavesARankIdleUnlessTheMultipliesDominate) {
  const auto [rows, cols, layers] = arrangement_for(1000, 61, 61);
  EXPECT_EQ(rows * cols * layers, 60);
  EXPECT_GT(rows, 1);
  EXPECT_EQ(arrangement_for(100'000, 13, 13, std::int64_t{1} << 40), (std::array{1, 13, 1}));
}

TEST(GemmArrangements, AProcessRowStaysOnOneNode) {
  EXPECT_EQ(arrangement_for(2048, 6, 6), (std::array{2, 3, 1}));
  EXPECT_EQ(arrangement_for(2048, 6, 3), (std::array{2, 3, 1}));
  EXPECT_EQ(arrangement_for(2048, 6, 2), (std::array{3, 2, 1}));
}

TEST(GemmTiles, AcrossNodesTheFirstPanelIsShortAndAllOwnersShareEach) {
  const auto shape = square_product(4096, {1, 4}, 1);
  detail::fox::Plan plan = cheapest_plan(shape);
  fit_tiles(plan, shape, 1 << 22);
  detail::Tiling panels = plan.panels();
  EXPECT_EQ(2 * panels.own_tile(0).size(), panels.own_tile(1).size());
  panels.order = shape.a.inner();
  panels.mixes_owners = plan.mixes_owners;
  detail::IndexLists lists;
  const detail::AxisTiles tiles(panels, shape.a.inner(), 1, lists);
  for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
    for (const auto& of_owner : tiles.at(0, panel).positions)
      EXPECT_EQ(4 * of_owner.count, panels.own_tile(panel).size());
  }
}

}  // namespace
}  // namespace foxgrid::test
