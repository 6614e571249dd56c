// Sparse products, transposes and blocks, against plain loops. Small whole values make all sums
// exact.
#include <list>

#include "sparse/galerkin_product.hpp"
#include "sparse/node_blocks.hpp"
#include "support/block_matrices.hpp"

namespace foxgrid::test {
namespace {

// Some rows are empty, and a few are long.
PlainBlocks random_blocks(int seed, std::int64_t rows, std::int64_t cols, int height, int width) {
  PlainBlocks a{cols, height, width, decltype(a.rows)(rows)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::uint64_t length = row % 37 == 5 ? 90 : detail::hash_pair(seed, row) % 7;
    for (std::uint64_t e = 0; e < length; ++e) {
      const auto column = static_cast<std::int64_t>(detail::hash_pair(seed + 9 * row, e) % cols);
      std::vector<double>& block = a.rows[row][column];
      while (std::ssize(block) < std::int64_t{height} * width)
        block.push_back(std::round(9 * random_at(seed, row * cols + column, std::ssize(block))));
    }
  }
  return a;
}

PlainBlocks plain_transpose(const PlainBlocks& a) {
  PlainBlocks t{std::ssize(a.rows), a.width, a.height, decltype(a.rows)(a.cols)};
  for (std::int64_t row = 0; row < t.cols; ++row) {
    for (const auto& [column, block] : a.rows[row]) {
      for (int j = 0; j < a.width; ++j) {
        for (int i = 0; i < a.height; ++i) t.rows[column][row].push_back(block[i * a.width + j]);
      }
    }
  }
  return t;
}

PlainBlocks plain_product(const PlainBlocks& a, const PlainBlocks& b) {
  PlainBlocks c{b.cols, a.height, b.width, decltype(a.rows)(a.rows.size())};
  for (std::size_t row = 0; row < a.rows.size(); ++row) {
    for (const auto& [middle, left] : a.rows[row]) {
      for (const auto& [column, right] : b.rows[middle]) {
        std::vector<double>& sum = c.rows[row][column];
        sum.resize(std::int64_t{c.height} * c.width);
        for (int e = 0; e < c.height * c.width; ++e) {
          for (int k = 0; k < a.width; ++k)
            sum[e] += left[e / c.width * a.width + k] * right[k * b.width + e % c.width];
        }
      }
    }
  }
  return c;
}

// The sizes of a fine and a coarse node, and their numbers.
class BlockProducts : public WithBlocks, public testing::WithParamInterface<std::array<int, 4>> {
 protected:
  // It keeps the copy on the host, which a CPU borrows.
  detail::DeviceBlocks on_device(const PlainBlocks& plain) {
    return on_site(site, borrowed.emplace_back(distributed(plain)));
  }

  void expect_equal(const detail::DeviceBlocks& made, const PlainBlocks& expected) const {
    const detail::BlockMatrix found = on_host(site, made);
    ASSERT_EQ(
        std::tuple(found.rows.total(), found.cols.total(), found.height, found.width),
        std::tuple(std::ssize(expected.rows), expected.cols, expected.height, expected.width));
    const detail::Range own = found.rows.of(context.rank());
    ASSERT_EQ(found.local_rows(), own.size());
    for (std::int32_t row = 0; row < found.local_rows(); ++row) {
      std::vector<std::pair<std::int64_t, std::vector<double>>> entries;
      for (std::int64_t e = found.starts[row]; e < found.starts[row + 1]; ++e)
        entries.push_back(
            {found.numbering.global(found.columns[e]), {found.block(e), found.block(e + 1)}});
      const auto& wanted = expected.rows[own.first + row];
      EXPECT_TRUE(entries == decltype(entries)(wanted.begin(), wanted.end())) << own.first + row;
    }
  }

  std::list<detail::BlockMatrix> borrowed;
  const int fine = GetParam()[0];
  const int coarse = GetParam()[1];
  const PlainBlocks a = random_blocks(1, GetParam()[2], GetParam()[2], fine, fine);
  const PlainBlocks p = random_blocks(2, GetParam()[2], GetParam()[3], fine, coarse);
};

TEST_P(BlockProducts, Transpose) {
  expect_equal(transposed(site, on_device(p)), plain_transpose(p));
}

TEST_P(BlockProducts, OnePlanServesEveryMatrixWithItsPattern) {
  const PlainBlocks r = plain_transpose(p);
  detail::GalerkinProduct product(site, on_device(r), on_device(a), on_device(p));
  expect_equal(*product.first_of(site, on_device(a)), plain_product(r, plain_product(a, p)));
  PlainBlocks changed = a;
  for (auto& row : changed.rows) {
    for (auto& entry : row) entry.second.back() += static_cast<double>(entry.first % 5);
  }
  expect_equal(*product.of(site, on_device(changed)), plain_product(r, plain_product(changed, p)));
}

TEST_P(BlockProducts, AreGivenUpBeyondTheirLimits) {
  const auto terms = [](const PlainBlocks& left, const PlainBlocks& right) {
    std::int64_t count = 0;
    for (const auto& row : left.rows) {
      for (const auto& entry : row) count += std::ssize(right.rows[entry.first]);
    }
    return count;
  };
  const PlainBlocks r = plain_transpose(p);
  const std::int64_t most = std::max(terms(r, a), terms(plain_product(r, a), p));
  std::int64_t blocks = 0;
  for (const auto& row : plain_product(r, plain_product(a, p)).rows) blocks += std::ssize(row);
  for (const auto form : {&detail::GalerkinProduct::of, &detail::GalerkinProduct::first_of}) {
    const auto is_formed = [&](detail::ProductLimits limits) {
      detail::GalerkinProduct product(site, on_device(r), on_device(a), on_device(p));
      return (product.*form)(site, on_device(a), limits).has_value();
    };
    EXPECT_TRUE(is_formed({most, blocks}));
    EXPECT_FALSE(is_formed({most - 1, blocks}));
    EXPECT_FALSE(is_formed({most, blocks - 1}));
  }
}

TEST_P(BlockProducts, SingleRowsMakeTheirBlocksAgain) {
  const auto rows = detail::single_rows<double>(site, on_device(a));
  expect_equal(detail::NodeBlocks(site, rows, fine).of(site, rows, 1), a);
}

INSTANTIATE_TEST_SUITE_P(Shapes, BlockProducts,
                         testing::Values(std::array{1, 1, 400, 130}, std::array{1, 1, 2, 1},
                                         std::array{1, 1, 2700, 1}, std::array{3, 6, 90, 31},
                                         std::array{6, 6, 50, 11}, std::array{2, 3, 70, 100},
                                         std::array{1, 6, 60, 9}, std::array{5, 1, 40, 9}));

}  // namespace
}  // namespace foxgrid::test
