#include "io/matrices/inspect.hpp"

#include <cmath>

#include "io/samples.hpp"

namespace foxgrid::detail {
namespace {

class Inspect : public WithSamples {
 protected:
  // Also checks that one rank alone finds the same.
  MatrixInfo of(std::int64_t rows, std::int64_t cols, const EntryRule& rule) {
    Sample part(runtime, {rows, cols, true}, rule);
    const Inspection found = inspect_matrix(runtime, part, "A");
    if (comm.rank() == comm.size() - 1) {
      Sample whole(alone, {rows, cols, true}, rule);
      const Inspection expected = inspect_matrix(alone, whole, "A");
      EXPECT_EQ(facts(found.info), facts(expected.info));
      EXPECT_TRUE(found.pattern.as_png() == expected.pattern.as_png());
    }
    MatrixInfo info = found.info;
    info.sketch = found.pattern.as_text();
    return info;
  }

  static std::string facts(const MatrixInfo& a) {
    return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", a.nonzeros,
                       a.frobenius_norm, a.shortest_row, a.longest_row, a.lower_bandwidth,
                       a.upper_bandwidth, a.symmetric, a.exactly_symmetric, a.smallest_diagonal,
                       a.largest_diagonal, a.zero_diagonal_rows, a.negative_diagonal_rows,
                       a.dominant_rows, a.strictly_dominant_rows, a.has_negative_minor,
                       a.block_size, a.solve_bytes);
  }

  // 4 on the diagonal, and -1 at the distances 1 and 150.
  static std::optional<double> band(std::int64_t i, std::int64_t j) {
    if (i == j) return 4;
    return std::abs(i - j) == 1 || std::abs(i - j) == 150 ? std::optional(-1.0) : std::nullopt;
  }

  MatrixInfo of_band_with(std::int64_t row, std::int64_t col, double value) {
    return of(400, 400, [=](auto i, auto j) { return i == row && j == col ? value : band(i, j); });
  }
};

TEST_F(Inspect, ABandMatrix) {
  const MatrixInfo a = of_band_with(399, 0, 0);  // a stored zero
  EXPECT_EQ(a.nonzeros, 400 + 2 * 399 + 2 * 250);
  EXPECT_EQ(a.frobenius_norm, std::sqrt(16 * 400 + 2 * 399 + 2 * 250));
  EXPECT_EQ(std::pair(a.shortest_row, a.longest_row), std::pair(3L, 5L));
  EXPECT_EQ(std::pair(a.lower_bandwidth, a.upper_bandwidth), std::pair(150L, 150L));
  EXPECT_EQ(std::pair(a.dominant_rows, a.strictly_dominant_rows), std::pair(400L, 300L));
  EXPECT_TRUE(a.symmetric && a.exactly_symmetric);
  EXPECT_FALSE(a.has_negative_minor);
  EXPECT_EQ(a.block_size, 1);
}

TEST_F(Inspect, OneEntryOnTheLastRankDecides) {
  const MatrixInfo lopsided = of_band_with(399, 0, 1e-3);
  EXPECT_FALSE(lopsided.symmetric);
  EXPECT_EQ(std::pair(lopsided.lower_bandwidth, lopsided.upper_bandwidth), std::pair(399L, 150L));
  const MatrixInfo rounded = of_band_with(399, 249, -1 + 1e-15);
  EXPECT_TRUE(rounded.symmetric && !rounded.exactly_symmetric);
  EXPECT_EQ(of_band_with(399, 399, 0).zero_diagonal_rows, 1);
  const MatrixInfo negative = of_band_with(399, 399, -7);
  EXPECT_EQ(negative.negative_diagonal_rows, 1);
  EXPECT_EQ(std::pair(negative.smallest_diagonal, negative.largest_diagonal), std::pair(-7.0, 4.0));
  const MatrixInfo weak = of_band_with(399, 399, 0.2);
  EXPECT_TRUE(weak.has_negative_minor);
  EXPECT_EQ(weak.dominant_rows, 399);
  EXPECT_THAT(test::message_of<AgreedFailure>([&] { of_band_with(399, 2, NAN); }),
              test::HasSubstr("NaN in A, row 400, column 3"));
}

TEST_F(Inspect, TheNormNeitherOverflowsNorUnderflows) {
  for (const double scale : {0x1p1015, 0x1p-1074}) {
    EXPECT_EQ(of(200, 2, [=](auto, auto j) { return j == 0 ? scale : -scale; }).frobenius_norm,
              20 * scale);
  }
  of(170, 90, [](auto i, auto j) { return std::exp(30 * test::random_at(2, i, j)); });
}

TEST_F(Inspect, BlocksAreTheSolversNodes) {
  for (const std::int64_t size : {1, 2, 3, 4, 6}) {
    const auto chain = [=](auto i, auto j) {
      return std::abs(i / size - j / size) <= 1 ? std::optional(1.0) : std::nullopt;
    };
    EXPECT_EQ(of(240, 240, chain).block_size, size);
  }
  EXPECT_EQ(of(12, 12, [](auto, auto) { return 1; }).block_size, 1);
  Input mesh(context, "gen:elasticity3d:10x4x4");
  EXPECT_EQ(inspect(mesh).block_size, 3);
}

TEST_F(Inspect, TheSketchShowsALoneEntry) {
  const auto corner = [](auto i, auto j) { return i == 1 && j == 2 ? 1 : 0; };
  EXPECT_EQ(of(2, 3, corner).sketch, "+------+\n|      |\n|    ##|\n+------+\n");
  const std::string sketch = of_band_with(399, 0, 1).sketch;
  EXPECT_THAT(sketch, testing::ContainsRegex("\n\\|\\.\\. [^\n]*\n\\+-+\\+\n$"));
  EXPECT_EQ(of(0, 5, corner).sketch, "");
  EXPECT_TRUE(of(0, 0, corner).symmetric);
}

}  // namespace
}  // namespace foxgrid::detail
