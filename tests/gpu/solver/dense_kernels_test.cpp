// The GPU's dense kernels against plain loops, at sizes that cross their tiles.
#include "kernels/dense/dense_kernels.hpp"

#include "kernels/buffer.hpp"
#include "mpi/runtime.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

// Small integers, so that every order of sums gives the same product.
std::vector<double> small_integers(int seed, std::int64_t count) {
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = std::round(99 * test::random_at(seed, i));
  return values;
}

class DenseKernelsOnGpu : public testing::Test {
 protected:
  Runtime runtime{MPI_COMM_SELF, {.device = "cuda"}};
  Device& device = runtime.device();
  Stream& on = runtime.compute();
  DenseKernels<double>& kernels = *device.kernels<double>().dense;
};

TEST_F(DenseKernelsOnGpu, EachMultipliesLeavesLongerThanItsTile) {
  constexpr std::int64_t rows = 90;
  constexpr std::int64_t leaf = 1632;
  constexpr std::int64_t cols = leaf + 7;
  const std::vector<double> a = small_integers(1, rows * cols);
  const std::vector<double> x = small_integers(2, cols + 1);
  std::vector<double> expected(std::int64_t{2} * leaf_unit);
  for (std::int64_t j = 0; j < cols; ++j) {
    for (std::int64_t i = 0; i < rows; ++i) {
      expected[j / leaf * leaf_unit + i] += 2 * a[j * rows + i] * x[j + 1];
    }
  }
  const Buffer<double> block = uploaded(device, a, on);
  const Buffer<double> unaligned = uploaded(device, x, on);
  for (const DenseKernel kernel : {DenseKernel::row, DenseKernel::shared, DenseKernel::warp}) {
    const auto matrix = kernels.build({block.span(), rows, cols}, 2, kernel, on);
    Buffer<double> partials(device, std::ssize(expected));
    const MatrixView<double> planes(partials.span(), leaf_unit, 2);
    kernels.partial_products(*matrix, {0, leaf_unit}, leaf,
                             {unaligned.span().subspan(1, cols), cols, 1},
                             {.leaves = {}, .y = planes.columns(0, 1)}, planes, on);
    EXPECT_EQ(downloaded(device, partials.span(), on), expected) << static_cast<int>(kernel);
  }
}

TEST_F(DenseKernelsOnGpu, GatherAndScatterTouchOnlyWhatIsChosen) {
  constexpr std::int64_t height = 1201;
  constexpr std::int64_t width = 37;
  const std::vector<double> whole = small_integers(3, height * width);
  std::vector<std::int32_t> every_other(height / 2);
  for (std::int32_t i = 0; i < height / 2; ++i) every_other[i] = 2 * i + 1;
  const Buffer<std::int32_t> list = uploaded(device, every_other, on);
  const Buffer<double> source = uploaded(device, whole, on);
  const Indices cols{3, 33};
  for (const Indices& rows : {Indices{5, 1100}, Indices{0, list.size(), list.span()}}) {
    std::vector<double> picked;
    std::vector<double> turned(rows.count * cols.count);
    std::vector<double> kept(whole.size());
    for (std::int64_t j = 0; j < cols.count; ++j) {
      for (std::int64_t i = 0; i < rows.count; ++i) {
        const std::int64_t place =
            (cols.first + j) * height + (rows.is_run() ? rows.first + i : every_other[i]);
        picked.push_back(turned[i * cols.count + j] = kept[place] = whole[place]);
      }
    }
    Buffer<double> part(device, std::ssize(picked));
    kernels.gather({source.span(), height, width}, rows, cols,
                   {part.span(), rows.count, cols.count}, on);
    EXPECT_EQ(downloaded(device, part.span(), on), picked);

    const Buffer<double> transpose = uploaded(device, turned, on);
    for (const bool transposed : {false, true}) {
      Buffer<double> target = zeroed<double>(device, source.size(), on);
      const MatrixView<const double> from =
          transposed ? MatrixView<const double>(transpose.span(), cols.count, rows.count)
                     : MatrixView<const double>(part.span(), rows.count, cols.count);
      kernels.scatter(from, transposed, rows, cols, {target.span(), height, width}, on);
      EXPECT_EQ(downloaded(device, target.span(), on), kept) << transposed;
    }
  }
}

}  // namespace
}  // namespace foxgrid::detail
