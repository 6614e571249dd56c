#include "kernels/base/exact_sum.hpp"

#include <algorithm>
#include <random>

#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

using Limits = std::numeric_limits<double>;

double exact(const std::vector<double>& terms) {
  ExactSum sum{};
  for (const double term : terms) sum.add(term);
  return sum.value();
}

TEST(ExactSum, TwoTermsRoundAsTheHardwareDoes) {
  for (int i = 0; i < 100'000; ++i) {
    const int exponent = i % 2090 - 1070;
    const double a = std::ldexp(test::random_at(1, i), exponent);
    const double b = std::ldexp(test::random_at(2, i), exponent - i % 70);
    ASSERT_EQ(exact({a, b}), a + b) << a << " + " << b;
  }
}

TEST(ExactSum, CancellationLosesNothing) {
  std::vector<double> terms{Limits::denorm_min()};
  for (int i = 0; i < 2000; ++i) {
    terms.push_back(std::ldexp(test::random_at(3, i), i - 1000));
    terms.push_back(-terms.back());
  }
  std::shuffle(terms.begin(), terms.end(), std::mt19937(7));
  EXPECT_EQ(exact(terms), Limits::denorm_min());
}

TEST(ExactSum, TiesGoToEvenUnlessAFarTermBreaksThem) {
  EXPECT_EQ(exact({1, 0x1p-53}), 1);
  EXPECT_EQ(exact({1, 0x1p-53, 0x1p-900}), 1 + 0x1p-52);
  EXPECT_EQ(exact({-1, -0x1p-53, 0x1p-900}), -1);
}

TEST(ExactSum, OverflowAndNanShow) {
  EXPECT_EQ(exact({Limits::max(), Limits::max()}), Limits::infinity());
  EXPECT_EQ(exact({Limits::max(), Limits::max(), -Limits::max()}), Limits::max());
  EXPECT_TRUE(std::isnan(exact({1, Limits::quiet_NaN()})));
  EXPECT_TRUE(std::isnan(exact({Limits::infinity(), -Limits::infinity()})));
}

TEST(ExactSum, PartialSumsMergeAndTakeEmpties) {
  ExactSum left{};
  ExactSum right{};
  left.add(1e300);
  right.add(-1e300);
  right.add(3.5);
  left.add(right);
  EXPECT_EQ(left.take(), 3.5);
  EXPECT_EQ(left.value(), 0);
}

}  // namespace
}  // namespace foxgrid::detail
