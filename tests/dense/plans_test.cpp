// Small products would reach few of the plans by their costs, so here every candidate is run.
#include <fmt/core.h>

#include <random>

#include "api/session.hpp"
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

      for (const auto& plan : candidate_plans(shape_of(runtime, product, c.layout))) {
        SCOPED_TRACE(fmt::format("{}x{}, trial {}, {} with {} parts of k, redistributing {} and {}",
                                 grid.rows, grid.cols, trial, plan.name(), plan.k.parts,
                                 plan.a.is_redistributed, plan.b.is_redistributed));
        auto c_values = upload(c, 2, false);
        product.c = c.over(c_values.span().data());
        multiply_by_plan(runtime, product, plan, below(2) == 0 ? 400 : 100'000, {});
        EXPECT_EQ(detail::downloaded(runtime.device(), c_values.span(), runtime.compute()),
                  expected);
      }
    }
  }
}

}  // namespace
}  // namespace foxgrid::test
