#include "dense/redistribute.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

#include "api/session.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

// This rank's part of a matrix whose entries all differ, or of its transpose.
std::vector<double> numbered_entries(const BlockCyclic& layout, bool transposed) {
  std::vector<double> values;
  for (std::int64_t j = 0; j < layout.cols.count(); ++j) {
    for (std::int64_t i = 0; i < layout.rows.count(); ++i) {
      const std::int64_t row = layout.rows.global(i);
      const std::int64_t col = layout.cols.global(j);
      values.push_back(static_cast<double>(1 + (transposed ? 100 * col + row : 100 * row + col)));
    }
  }
  return values;
}

TEST(Redistribution, PutsEveryEntryInItsPlaceOnAnyGrid) {
  const Context context(MPI_COMM_WORLD, test::under_test());
  Runtime& runtime = *Access::session(context);
  std::mt19937 random(context.ranks());
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto random_axis = [&](int size, int parts) {
    if (below(4) == 0) return Axis::checkerboard(size, parts, 0);
    const int block = std::array{1, 2, 5, 50}.at(below(4));
    return Axis{size, block, parts, 0, below(parts), below(block)};
  };
  const std::vector<Grid> grids = test::all_grids(context.ranks());
  const auto random_layout = [&](int rows, int cols) {
    const Grid grid = grids[below(static_cast<int>(grids.size()))];
    return BlockCyclic{random_axis(rows, grid.rows), random_axis(cols, grid.cols)}.at(
        context.rank());
  };

  for (int trial = 0; trial < (test::under_test().device == "cpu" ? 200 : 20); ++trial) {
    SCOPED_TRACE(fmt::format("trial {}", trial));
    const int m = trial == 0 ? 0 : 1 + below(40);
    const int n = trial == 1 ? 0 : 1 + below(40);
    const bool transposed = trial % 2 == 1;
    GridMatrix<double> from(runtime, random_layout(m, n));
    upload(runtime.device(), numbered_entries(from.layout(), false), from.view().local.flat(),
           runtime.compute());
    const BlockCyclic layout = transposed ? random_layout(n, m) : random_layout(m, n);

    const GridMatrix<double> to = redistributed(runtime, from.read(), transposed, layout);

    EXPECT_EQ(downloaded(runtime.device(), to.read().local.flat(), runtime.compute()),
              numbered_entries(layout, transposed));
  }
}

}  // namespace
}  // namespace foxgrid::detail
