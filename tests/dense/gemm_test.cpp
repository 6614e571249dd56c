#include <fmt/core.h>

#include <limits>
#include <random>

#include "api/session.hpp"
#include "dense/product_check.hpp"
#include "mpi/nodes.hpp"
#include "support/helpers.hpp"

namespace foxgrid::test {
namespace {

// Small integers, so that every order of sums gives the same product.
auto whole_numbers(int seed) {
  return [=](std::int64_t i, std::int64_t j) { return std::round(8 * random_at(seed, i, j)); };
}

auto reals(int seed) {
  return [=](std::int64_t i, std::int64_t j) { return random_at(seed, i, j); };
}

double not_a_number(std::int64_t /*i*/, std::int64_t /*j*/) { return std::nan(""); }

struct Case {
  std::int64_t m, n, k;
  Layout a, b, c;
  double alpha, beta;
  GemmOptions options;
};

template <class T>
void check_product(const Context& context, const Case& t) {
  const auto operand = [&](int seed, std::int64_t rows, std::int64_t cols, bool transposed,
                           const Layout& layout) {
    if (!transposed) return dense_matrix<T>(context, rows, cols, layout, whole_numbers(seed));
    return dense_matrix<T>(context, cols, rows, layout,
                           [&](auto j, auto i) { return whole_numbers(seed)(i, j); });
  };
  const auto a = operand(1, t.m, t.k, t.options.transpose_a, t.a);
  const auto b = operand(2, t.k, t.n, t.options.transpose_b, t.b);
  auto c = t.beta == 0 ? dense_matrix<T>(context, t.m, t.n, t.c, not_a_number)
                       : operand(3, t.m, t.n, false, t.c);
  const std::pair before{a.checksum(), b.checksum()};
  const GemmResult result =
      gemm(static_cast<T>(t.alpha), a, b, static_cast<T>(t.beta), c, t.options);
  EXPECT_EQ(c.local_values(), local_part(c, [&](std::int64_t i, std::int64_t j) {
              double sum = 0;
              for (std::int64_t l = 0; l < t.k; ++l)
                sum += whole_numbers(1)(i, l) * whole_numbers(2)(l, j);
              return t.alpha * sum + t.beta * whole_numbers(3)(i, j);
            }));
  EXPECT_FALSE(result.wrong());
  if (t.options.layers > 0 && t.m * t.n * t.k > 0 && t.alpha != 0) {
    EXPECT_EQ(result.layers, t.options.layers);
  }
  if (t.options.workspace_bytes > 0) {
    EXPECT_LE(result.workspace_bytes, std::max<std::int64_t>(t.options.workspace_bytes, 32 << 10));
  }
  EXPECT_EQ(std::pair(a.checksum(), b.checksum()), before);
}

class Gemm : public testing::Test {
 protected:
  Context context{MPI_COMM_WORLD, under_test()};
};

TEST_F(Gemm, CheckerboardsOfEverySizeOnEveryGrid) {
  for (const Grid grid : all_grids(context.ranks())) {
    for (const std::int64_t m : {0, 1, 19}) {
      for (const std::int64_t n : {0, 2, 23}) {
        for (const std::int64_t k : {0, 1, 4, 31}) {
          SCOPED_TRACE(fmt::format("{}x{}x{} on {}x{}", m, n, k, grid.rows, grid.cols));
          check_product<double>(context, {m, n, k, {grid}, {grid}, {grid}, 1, 0, {}});
        }
      }
    }
  }
}

TEST_F(Gemm, RandomLayoutsTransposesAndWorkspaces) {
  std::mt19937 random(context.ranks());
  const auto below = [&](std::size_t limit) { return static_cast<std::int64_t>(random() % limit); };
  const std::vector<Grid> grids = all_grids(context.ranks());
  const auto layout = [&] { return Layout{grids[below(grids.size())], below(6), below(6)}; };
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    Case t{below(40),
           below(40),
           below(60),
           layout(),
           layout(),
           layout(),
           static_cast<double>(below(5)) / 2 - 1,
           static_cast<double>(below(3)),
           {}};
    t.options = {below(3) == 0, below(3) == 0, true, below(4) * below(2000)};
    if (trial % 2 == 0) {  // aligned, so that the operands are used in place
      t.a = {t.c.grid, t.c.block_rows, t.a.block_cols};
      t.b = {t.c.grid, t.b.block_rows, t.c.block_cols};
    }
    if (trial % 5 == 0) t.options.layers = 1 + trial / 5 % context.ranks();
    if (trial % 3 == 0) {
      check_product<float>(context, t);
    } else {
      check_product<double>(context, t);
    }
  }
}

TEST_F(Gemm, PanelsTooLargeToBeSentEagerly) {
  for (const Grid grid : all_grids(context.ranks())) {
    const auto a = dense_matrix<double>(context, 400, 700, {grid}, reals(1));
    const auto b = dense_matrix<double>(context, 700, 300, {grid}, reals(2));
    DenseMatrix<double> c(context, 400, 300, {grid});
    EXPECT_FALSE(gemm(1, a, b, 0, c, {.verify = true, .workspace_bytes = 300'000}).wrong());
  }
}

// The largest has so many entries on a rank that it is multiplied in pieces, between polls.
TEST_F(Gemm, PanelsAcrossNodes) {
  detail::assume_ranks_per_node(detail::Access::session(context)->comm(), 1);
  const bool is_large = context.ranks() == 2 && under_test().device == "cpu";
  const std::int64_t n = is_large ? 2100 : 90;
  for (const Grid grid : all_grids(context.ranks())) {
    for (const bool turned : {false, true}) {
      const auto a = dense_matrix<float>(context, n, 300, {grid}, reals(1));
      const auto b = dense_matrix<float>(context, 300, n, {grid}, reals(2));
      DenseMatrix<float> c(context, n, n, {grid});
      const GemmOptions options{.transpose_a = turned, .transpose_b = turned, .verify = true};
      EXPECT_FALSE(gemm(1, turned ? b : a, turned ? a : b, 0, c, options).wrong());
    }
  }
}

// Odd trials have random layouts, and even ones checkerboards, which are used where they are.
template <class T>
void check_same_bits(const Context& context, int trial, std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return static_cast<std::int64_t>(random() % limit); };
  const std::vector<Grid> grids = all_grids(context.ranks());
  const auto layout = [&] {
    if (trial % 2 == 0) return Layout{grids[trial / 2 % grids.size()]};
    return Layout{grids[below(grids.size())], below(6), below(6)};
  };
  const bool is_deep = trial % 7 == 0;  // where the default would split k
  const std::int64_t m = 1 + below(is_deep ? 6 : 40);
  const std::int64_t n = 1 + below(is_deep ? 6 : 40);
  const std::int64_t k = is_deep ? 600 : 1 + below(90);
  const GemmOptions options{.transpose_a = below(4) == 0,
                            .transpose_b = below(4) == 0,
                            .workspace_bytes = below(2) * 3000,
                            .same_bits = true};
  const auto operand = [&](int seed, std::int64_t rows, std::int64_t cols, bool transposed) {
    if (!transposed) return dense_matrix<T>(context, rows, cols, layout(), reals(seed));
    return dense_matrix<T>(context, cols, rows, layout(),
                           [&](auto j, auto i) { return random_at(seed, i, j); });
  };
  const auto a = operand(1, m, k, options.transpose_a);
  const auto b = operand(2, k, n, options.transpose_b);
  auto c = operand(3, m, n, false);
  const auto alpha = static_cast<T>(0.7);
  const auto beta = static_cast<T>(trial % 3 == 0 ? 0 : -1.3);
  gemm(alpha, a, b, beta, c, options);
  const auto entry = [](int seed, auto i, auto j) { return static_cast<T>(random_at(seed, i, j)); };
  EXPECT_EQ(c.local_values(), local_part(c, [&](std::int64_t i, std::int64_t j) {
              T sum = beta * entry(3, i, j);
              for (std::int64_t l = 0; l < k; ++l)
                sum = std::fma(alpha * entry(1, i, l), entry(2, l, j), sum);
              return sum;
            }));
}

TEST_F(Gemm, SameBitsAreThoseOfASerialSumInAscendingK) {
  std::mt19937 random(context.ranks());
  for (int trial = 0; trial < (under_test().device == "cpu" ? 60 : 10); ++trial) {
    SCOPED_TRACE(trial);
    detail::assume_ranks_per_node(detail::Access::session(context)->comm(),
                                  trial % 4 < 2 ? 1 : context.ranks());
    if (trial % 5 == 0) {
      check_same_bits<float>(context, trial, random);
    } else {
      check_same_bits<double>(context, trial, random);
    }
  }
}

TEST_F(Gemm, LayersReceiveEachPanelOnceAndTheOtherLayersTermsOfC) {
  const std::int64_t n = std::int64_t{12} * context.ranks();
  const std::int64_t block_bytes = 8 * n * n / context.ranks();
  for (const Grid grid : all_grids(context.ranks())) {
    for (const auto [rows, layers] : all_grids(grid.rows)) {
      const DenseMatrix<double> a(context, n, n, {grid});
      DenseMatrix<double> c(context, n, n, {grid});
      const GemmResult result = gemm(1, a, a, 0, c, {.layers = layers});
      EXPECT_EQ(std::tuple(result.grid.rows, result.grid.cols, result.layers),
                std::tuple(rows, grid.cols, layers));
      EXPECT_LE(result.traffic.bytes_received,
                block_bytes * (grid.cols + rows - 1 + layers - 1) + 100);
    }
  }
}

TEST_F(Gemm, LayersTakeFreeMemoryUnlessThereIsALimit) {
  if (context.ranks() != 2 || under_test().device != "cpu") GTEST_SKIP() << "for two CPU ranks";
  constexpr std::int64_t n = 2400;
  constexpr std::int64_t usual_limit = 32 << 20;
  const Layout layout{{2, 1}};
  const auto a = dense_matrix<double>(context, n, 4, layout, reals(1));
  const auto b = dense_matrix<double>(context, 4, n, layout, reals(2));
  DenseMatrix<double> c(context, n, n, layout);
  const GemmResult unlimited = gemm(1, a, b, 0, c, {.verify = true, .layers = 2});
  EXPECT_FALSE(unlimited.wrong());
  EXPECT_GE(unlimited.workspace_bytes, 8 * n * n);
  EXPECT_LE(gemm(1, a, b, 0, c, {.workspace_bytes = usual_limit, .layers = 2}).workspace_bytes,
            usual_limit);
}

TEST_F(Gemm, TheChecksumTakesAllNansAsOne) {
  const auto checksum_of = [&](double value) {
    return dense_matrix<double>(context, 5, 4, {}, [=](auto, auto) { return value; }).checksum();
  };
  EXPECT_EQ(checksum_of(std::nan("")), checksum_of(-std::nan("7")));
  EXPECT_NE(checksum_of(std::nan("")), checksum_of(std::numeric_limits<double>::infinity()));
}

TEST_F(Gemm, SendsEachPanelOnceAndSkipsTheLastShift) {
  for (const Grid grid : all_grids(context.ranks())) {
    const std::int64_t n = std::int64_t{20} * context.ranks();
    const DenseMatrix<double> a(context, n, n, {grid});
    DenseMatrix<double> c(context, n, n, {grid});
    const std::int64_t before = context.traffic().bytes_received;
    gemm(1, a, a, 0, c);
    const std::int64_t panels = 8 * n * n / context.ranks() * (grid.rows + grid.cols - 2);
    const std::int64_t received = context.traffic().bytes_received - before;
    EXPECT_GE(received, panels);
    EXPECT_LE(received, panels + 100);
  }
}

TEST_F(Gemm, ADeepProductSendsOnlyC) {
  const Layout by_rows{{context.ranks(), 1}};
  const Case t{6, 5, 3000, by_rows, by_rows, by_rows, 2, 1, {.transpose_a = true}};
  check_product<double>(context, t);
  const DenseMatrix<double> a(context, t.k, t.m, by_rows);
  const DenseMatrix<double> b(context, t.k, t.n, by_rows);
  DenseMatrix<double> c(context, t.m, t.n, by_rows);
  const std::int64_t before = context.traffic().bytes_sent;
  gemm(1, a, b, 0, c, t.options);
  EXPECT_LE(context.traffic().bytes_sent - before, 8 * t.m * t.n + 100);
}

TEST_F(Gemm, TransposesStayWithinTheWorkspace) {
  const Layout cyclic{choose_grid(context.ranks(), 1, 1), 7, 5};
  const auto a = dense_matrix<double>(context, 150, 150, cyclic, reals(1));
  DenseMatrix<double> c(context, 150, 150, cyclic);
  double done = 0;
  const auto monitor = [&](double share) { EXPECT_GT(share, std::exchange(done, share)); };
  const GemmResult result = gemm(1, a, a, 0, c, {true, true, true, 40'000, monitor});
  EXPECT_FALSE(result.wrong());
  EXPECT_LE(result.workspace_bytes, 40'000);
  EXPECT_EQ(done, 1);
}

TEST_F(Gemm, VerificationCatchesOneSlightlyWrongEntry) {
  const auto a = dense_matrix<double>(context, 50, 70, {}, reals(1));
  const auto b = dense_matrix<double>(context, 70, 30, {}, reals(2));
  DenseMatrix<double> c(context, 50, 30);
  const auto view = [](const auto& matrix) { return detail::Access::state(matrix).matrix.read(); };
  const detail::ProductCheck<double> check(*detail::Access::session(context), 1, {view(a)},
                                           {view(b)}, 0, view(c));
  gemm(1, a, b, 0, c);
  EXPECT_LT(check.error_ratio(view(c)), 0.1);
  for (const double damage : {1e-10, std::nan("")}) {
    std::vector<double> values = c.local_values();
    if (context.rank() == context.ranks() / 2) values.back() += damage;
    c.set_local_values(values);
    EXPECT_GT(check.error_ratio(view(c)), 1);
  }
}

TEST_F(Gemm, BadArgumentsAreRefusedOnAllRanks) {
  DenseMatrix<double> square(context, 4, 4);
  DenseMatrix<double> wide(context, 4, 5);
  DenseMatrix<double> foreign(Context(MPI_COMM_WORLD, under_test()), 4, 4);
  EXPECT_THAT(message_of([&] { gemm(1, wide, wide, 0, square); }),
              HasSubstr("A has 5 columns, B has 4 rows"));
  EXPECT_THAT(message_of([&] { gemm(1, square, square, 0, wide); }), HasSubstr("C is 4 x 5"));
  EXPECT_THAT(message_of([&] { gemm(1, square, square, 0, square); }), HasSubstr("must not be"));
  DenseMatrix<double> c(context, 4, 4);
  const auto refusal_of = [&](const GemmOptions& options) {
    return message_of([&] { gemm(1, square, square, 0, c, options); });
  };
  EXPECT_THAT(refusal_of({.layers = -1}), HasSubstr("negative"));
  EXPECT_THAT(refusal_of({.layers = 99}), HasSubstr("at least 99 ranks"));
  EXPECT_THAT(refusal_of({.same_bits = true, .layers = 2}), HasSubstr("2 layers"));
  EXPECT_THAT(message_of([&] { gemm(1, square, square, 0, foreign); }), HasSubstr("one context"));
  EXPECT_THAT(message_of([&] {
                DenseMatrix<float>(context, 4, 4, {{5, 5}});
              }),
              HasSubstr("5x5 grid"));
  EXPECT_THAT(message_of([&] { square.set_local_values(std::vector<double>(99)); }),
              HasSubstr("99 values"));
  EXPECT_THAT(message_of([&] { DenseMatrix<double>(context, 1 << 30, 1 << 30); }),
              HasSubstr("out of memory"));
}

TEST(ChooseGrid, FollowsTheShapeOfTheProduct) {
  const auto rows = [](int ranks, int m, int n) { return choose_grid(ranks, m, n).rows; };
  EXPECT_EQ(rows(9, 100, 100), 3);
  EXPECT_EQ(rows(6, 100, 100), 2);
  EXPECT_EQ(rows(6, 10'000, 10), 6);
  EXPECT_EQ(rows(7, 10, 10'000), 1);
}

}  // namespace
}  // namespace foxgrid::test
