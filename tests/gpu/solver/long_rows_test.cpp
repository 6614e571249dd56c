// The product with a few long rows, as on multigrid's coarse levels, against plain loops.
#include "kernels/buffer.hpp"
#include "kernels/cuda/tuning.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "mpi/runtime.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

// One for each way in which the layout stores a step.
enum class LongRowKind { symmetric_band, scattered, triples, far_apart };

std::vector<std::int32_t> long_row_columns(LongRowKind kind, std::int32_t row, std::int32_t rows) {
  std::vector<std::int32_t> columns;
  if (kind == LongRowKind::symmetric_band) {
    for (int j = std::max(0, row - 100); j < std::min(rows, row + 101); ++j) {
      if ((j - row) % 5 != 1 && (row - j) % 5 != 1) columns.push_back(j);
    }
    return columns;
  }
  const int run = kind == LongRowKind::triples ? 3 : 1;
  const int gap = kind == LongRowKind::far_apart ? 500 : 10;
  for (int e = 0; e < (row * 37 % 300) / run; ++e) {
    const int first = e * gap + static_cast<int>(hash_pair(row, e) % 5);
    for (int j = first; j < first + run; ++j) columns.push_back(j);
  }
  return columns;
}

// Two vectors of y = -Ax. The last leaf is short, and the leaves are taken in reverse.
template <class T>
void check_long_rows(Runtime& runtime, LongRowKind kind) {
  constexpr std::int32_t rows = 280;
  constexpr std::int64_t vectors = 2;
  constexpr std::int64_t margin = std::int64_t{2} * sparse_reach;
  const Leaves leaves{round_up(rows, leaf_unit), std::int64_t{2} * leaf_unit};
  const std::int64_t stride = kind == LongRowKind::far_apart ? 151'000 : 4000;
  std::vector<T> x(vectors * stride);
  for (std::int64_t i = 0; i < std::ssize(x); ++i) x[i] = static_cast<T>(test::random_at(1, i));
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
  std::vector<T> expected(vectors * leaves.padded_rows);
  for (std::int32_t row = 0; row < rows; ++row) {
    for (const std::int32_t col : long_row_columns(kind, row, rows)) {
      columns.push_back(col);
      values.push_back(static_cast<T>(test::random_at(2, std::min(row, col), std::max(row, col))));
      for (std::int64_t v = 0; v < vectors; ++v) {
        T& sum = expected[v * leaves.padded_rows + row];
        sum = std::fma(-values.back(), x[v * stride + margin + col], sum);
      }
    }
    starts.push_back(std::ssize(columns));
  }

  Device& device = runtime.device();
  Stream& on = runtime.compute();
  SparseKernels<T>& kernels = *device.kernels<T>().sparse;
  const auto a = kernels.build({starts, columns, values, kind == LongRowKind::symmetric_band}, 1,
                               leaves, std::vector<std::int32_t>{1, 0});
  const Buffer<T> x_memory = uploaded(device, x, on);
  Buffer<T> y = uploaded(device, std::vector<T>(expected.size(), 77), on);
  kernels.multiply(
      *a, {0, leaves.count()},
      {x_memory.span().data() + margin, leaves.padded_rows, vectors, stride},
      {.fusion = Fusion::update, .leaves = leaves, .y = {y.span(), leaves.padded_rows, vectors}},
      on);
  EXPECT_EQ(downloaded(device, y.span(), on), expected);
}

TEST(LongRows, HaveTheBitsOfPlainLoopsUnderEachTuning) {
  Runtime runtime(MPI_COMM_SELF, {.device = "cuda"});
  cuda::Tuning& tuning = cuda::tuning(runtime.device());
  for (const LongRowKind kind : {LongRowKind::symmetric_band, LongRowKind::scattered,
                                 LongRowKind::triples, LongRowKind::far_apart}) {
    for (const bool usual : {true, false}) {
      SCOPED_TRACE(fmt::format("kind {}, usual tuning: {}", static_cast<int>(kind), usual));
      tuning.long_row = usual ? cuda::Tuning().long_row : INT32_MAX;
      tuning.mirrors = usual;
      check_long_rows<double>(runtime, kind);
      check_long_rows<float>(runtime, kind);
    }
  }
}

}  // namespace
}  // namespace foxgrid::detail
