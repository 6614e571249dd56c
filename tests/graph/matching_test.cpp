#include "graph/matching.hpp"

#include <numeric>

#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

TEST(Matching, IsAsLargeAndAsCheapAsAnyPermutation) {
  constexpr int n = 7;
  constexpr std::int64_t missing = 100'000;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::vector<std::int64_t> starts{0};
    std::vector<CostedEntry> entries;
    std::vector cost(n, std::vector<std::int64_t>(n, missing));
    for (int e = 0; e < n * n; ++e) {
      const std::uint64_t bits = hash_pair(seed, e);
      if (bits % 8 <= 1 + seed % 4) {
        entries.push_back({e % n, static_cast<std::int32_t>(bits / 8 % 40) - 20});
        cost[e / n][e % n] = entries.back().cost;
      }
      if (e % n == n - 1) starts.push_back(std::ssize(entries));
    }
    const auto total = [&](const std::vector<std::int32_t>& columns) {
      std::int64_t sum = 0;
      for (int row = 0; row < n; ++row) sum += cost[row][columns[row]];
      return sum;
    };
    std::vector<std::int32_t> columns(n);
    std::iota(columns.begin(), columns.end(), 0);
    std::int64_t least = total(columns);
    while (std::next_permutation(columns.begin(), columns.end()))
      least = std::min(least, total(columns));

    const Matching found = cheapest_matching(starts, entries, std::vector<std::int64_t>(n));
    ASSERT_TRUE(std::is_permutation(columns.begin(), columns.end(), found.column_of_row.begin()));
    EXPECT_NEAR(total(found.column_of_row), least, least < missing / 2 ? 0 : missing / 10) << seed;
    for (int e = 0; e < n * n && least < missing / 2; ++e) {
      const std::int64_t slack =
          cost[e / n][e % n] - found.row_duals[e / n] - found.column_duals[e % n];
      EXPECT_TRUE(found.column_of_row[e / n] == e % n ? slack == 0 : slack >= 0) << seed;
    }
  }
}

}  // namespace
}  // namespace foxgrid::detail
