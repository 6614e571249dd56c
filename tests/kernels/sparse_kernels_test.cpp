// Every layout, on every instruction set, against plain loops in the promised order.
#include "kernels/sparse/sparse_kernels.hpp"

#include <numeric>
#include <set>

#include "kernels/buffer.hpp"
#include "mpi/runtime.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

// The stencils are symmetric, and so is `patchwork`, which changes its kind every few leaves.
enum class Pattern {
  stencil,
  stencil_blocks,
  patchwork,
  scattered,
  scattered_blocks,
  far_apart,
  ragged,
  clustered,      // in windows, with gaps
  ragged_blocks,  // some of which lack an entry
  hubs,
};

bool is_symmetric(Pattern pattern) { return pattern <= Pattern::patchwork; }

// Whether the patchwork joins a row to a later one.
bool patchwork_joins(std::int64_t row, std::int64_t later) {
  const std::int64_t distance = later - row;
  switch (row / 1700 % 4) {
    case 0:
      return distance <= 1 || distance == 16 || (distance == 77 && row % 100 < 60);
    case 1:
      return later / 3 - row / 3 <= 1 || later / 3 - row / 3 == 13;
    case 2:
      return (later + 1) / 3 - (row + 1) / 3 <= 1;
    default:
      return hash_pair(row, later) % 40 == 0;
  }
}

std::set<std::int64_t> columns_of(Pattern pattern, std::int64_t row, std::int64_t n) {
  const bool blocks = pattern == Pattern::stencil_blocks || pattern == Pattern::scattered_blocks ||
                      pattern == Pattern::ragged_blocks;
  const std::int64_t size = blocks ? 3 : 1;
  const std::int64_t node = row / size;
  std::int64_t count = pattern == Pattern::hubs && node % 1000 == 70 ? 300 + node % 7 : 5;
  if (pattern == Pattern::ragged) count = node * 37 % 23;
  if (pattern == Pattern::ragged_blocks) count = node * 37 % 11;
  std::set<std::int64_t> columns;
  if (pattern == Pattern::patchwork) {
    for (auto j = std::max<std::int64_t>(0, row - 80); j < std::min(n, row + 81); ++j) {
      if (patchwork_joins(std::min(row, j), std::max(row, j))) columns.insert(j);
    }
    return columns;
  }
  if (pattern == Pattern::clustered) {
    for (const std::int64_t distance : {-1000, -300, 0, 77, 640}) {
      for (std::int64_t e = 0; e < 2; ++e) {
        const auto shift = static_cast<std::int64_t>(hash_pair(row, distance + e) % 15);
        columns.insert(std::clamp<std::int64_t>(row / 16 * 16 + distance + shift, 0, n - 1));
      }
    }
    return columns;
  }
  for (std::int64_t e = 0; e < count; ++e) {
    const std::int64_t reach = pattern == Pattern::far_apart || count >= 300 ? n : 200;
    std::int64_t other = node + static_cast<std::int64_t>(hash_pair(node, e) % reach) - reach / 2;
    if (pattern == Pattern::stencil || pattern == Pattern::stencil_blocks)
      other = node + 9 * e - 18;
    for (auto j = other * size; j < (other + 1) * size; ++j) {
      const bool is_missing = pattern == Pattern::ragged_blocks && hash_pair(row, j) % 200 == 0;
      if (j >= 0 && j < n && !is_missing) columns.insert(j);
    }
  }
  return columns;
}

template <class T>
double leaf_order_dot(const T* x, const T* y, Leaves leaves) {
  ExactSum total{};
  for (std::int64_t leaf = 0; leaf < leaves.count(); ++leaf) {
    std::array<T, sum_lanes> lane{};
    for (auto i = leaves.rows(leaf).first; i < leaves.rows(leaf).last; ++i) {
      lane[i % sum_lanes] = std::fma(x[i], y[i], lane[i % sum_lanes]);
    }
    for (int half = sum_lanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lane[i] += lane[i + half];
    }
    total.add(lane[0]);
  }
  return total.value();
}

template <class T>
struct Example {
  Example(Pattern pattern, std::int64_t n)
      : symmetric(is_symmetric(pattern)),
        leaves{round_up(n, leaf_unit), leaf_length_for(n)},
        x(leaves.padded_rows + std::int64_t{2} * sparse_reach),
        fused(leaves.padded_rows),
        plain(leaves.padded_rows),
        precise(leaves.padded_rows) {
    for (std::int64_t i = 0; i < n; ++i)
      x[sparse_reach + i] = static_cast<T>(test::random_at(1, i));
    for (std::int64_t row = 0; row < n; ++row) {
      for (const std::int64_t col : columns_of(pattern, row, n)) {
        const auto value =
            static_cast<T>(test::random_at(2, std::min(row, col), std::max(row, col)));
        const T factor = x[sparse_reach + col];
        columns.push_back(static_cast<std::int32_t>(col));
        values.push_back(value);
        fused[row] = std::fma(value, factor, fused[row]);
        plain[row] += value * factor;
        precise[row] += static_cast<long double>(value) * factor;
      }
      starts.push_back(std::ssize(columns));
    }
  }

  bool symmetric;
  Leaves leaves;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
  std::vector<T> x;
  std::vector<T> fused;
  std::vector<T> plain;
  std::vector<long double> precise;
};

// Returns the layout's bytes for each entry.
template <class T>
double check_products(Device& device, const Example<T>& e) {
  const auto on = device.make_stream();
  SparseKernels<T>& kernels = *device.kernels<T>().sparse;
  std::vector<std::int32_t> order(e.leaves.count());
  std::iota(order.rbegin(), order.rend(), 0);
  // Half of the sizes get their values afterwards.
  const bool updates = e.starts.size() / 2 % 2 == 1;
  const auto a = kernels.build({e.starts, e.columns, e.values, e.symmetric, updates},
                               updates ? 3 : 1, e.leaves, order);
  if (updates) kernels.set_values(*a, e.values, 1, *on);
  const std::int64_t rows = e.leaves.padded_rows;
  const Buffer<T> x_memory = uploaded(device, e.x, *on);
  const MatrixView<const T> x(x_memory.span().subspan(sparse_reach, rows), rows, 1);
  Buffer<T> y = uploaded(device, std::vector<T>(rows, std::numeric_limits<T>::quiet_NaN()), *on);
  Buffer<T> error(device, rows);
  Buffer<ExactSum> dot = zeroed<ExactSum>(device, 1, *on);
  const Range all{0, e.leaves.count()};

  Product<T> product{.leaves = e.leaves, .y = {y.span(), rows, 1}, .other = x, .sums = dot.span()};
  kernels.multiply(*a, {0, all.last / 3}, x, product, *on);
  kernels.multiply(*a, {all.last / 3, all.last}, x, product, *on);
  EXPECT_EQ(downloaded(device, y.span(), *on), e.fused);
  EXPECT_EQ(downloaded(device, dot.span(), *on)[0].value(),
            leaf_order_dot(&e.x[sparse_reach], e.fused.data(), e.leaves));

  product = {.fusion = Fusion::compensated,
             .leaves = e.leaves,
             .y = product.y,
             .error = {error.span(), rows, 1}};
  kernels.multiply(*a, all, x, product, *on);
  EXPECT_EQ(downloaded(device, y.span(), *on), e.plain);
  const std::vector<T> lost = downloaded(device, error.span(), *on);
  long double worst = 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    worst = std::max(worst, std::abs(e.precise[i] - e.plain[i] - lost[i]));
  }
  EXPECT_LT(worst, std::numeric_limits<T>::epsilon() / 50);
  return static_cast<double>(a->bytes()) / static_cast<double>(e.values.size());
}

class SparseProduct : public testing::TestWithParam<Pattern> {};

// On the CPU only the large ones are mirrored, so those have two sizes.
TEST_P(SparseProduct, HasTheBitsOfPlainLoops) {
  for (const std::int64_t n : {1, 95, 97, 1000, is_symmetric(GetParam()) ? 27'071 : 191,
                               GetParam() == Pattern::far_apart ? 150'001 : 30'001}) {
    const Example<double> wide(GetParam(), n);
    const Example<float> narrow(GetParam(), n);
    for (const std::string& simd : test::instruction_sets()) {
      SCOPED_TRACE(fmt::format("{} rows on {}", n, simd));
      const Runtime runtime(MPI_COMM_SELF,
                            {.device = test::under_test().device, .simd = simd, .threads = 2});
      check_products(runtime.device(), wide);
      check_products(runtime.device(), narrow);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layouts, SparseProduct,
                         testing::Values(Pattern::stencil, Pattern::stencil_blocks,
                                         Pattern::patchwork, Pattern::scattered,
                                         Pattern::scattered_blocks, Pattern::far_apart,
                                         Pattern::ragged, Pattern::clustered,
                                         Pattern::ragged_blocks, Pattern::hubs));

TEST(SparseLayout, TakesFewerBytesThanCsr) {
  const Runtime runtime(MPI_COMM_SELF, {.device = test::under_test().device, .threads = 1});
  const auto bytes = [&](Pattern p) {
    return check_products(runtime.device(), Example<double>(p, 30'000));
  };
  if (runtime.device_is_host()) {
    EXPECT_LT(bytes(Pattern::stencil), 4.9);  // three of five diagonals
    EXPECT_LT(bytes(Pattern::stencil_blocks), 4.9);
    EXPECT_LT(bytes(Pattern::scattered_blocks), 8.5);
    EXPECT_LT(bytes(Pattern::scattered), 10.5);
    EXPECT_LT(bytes(Pattern::ragged), 11);          // unsorted rows would take 19
    EXPECT_LT(bytes(Pattern::ragged_blocks), 9.5);  // and unsorted nodes 16
    EXPECT_LT(bytes(Pattern::hubs), 11.5);          // padding beside them would take 14
    if (runtime.device().simd() == "avx512") {
      EXPECT_LT(bytes(Pattern::clustered), 10.2);  // 16-bit columns would take 10.5
    }
  } else {
    EXPECT_LT(bytes(Pattern::stencil), 5.4);
    EXPECT_LT(bytes(Pattern::stencil_blocks), 8.8);
    EXPECT_LT(bytes(Pattern::scattered_blocks), 8.9);
    EXPECT_LT(bytes(Pattern::scattered), 10.5);
  }
}

}  // namespace
}  // namespace foxgrid::detail
