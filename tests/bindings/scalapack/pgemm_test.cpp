// The drop-in, called as a ScaLAPACK program calls it.
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <complex>
#include <numeric>
#include <optional>
#include <random>

#include "bindings/scalapack/blacs.hpp"
#include "kernels/dense/gemm_call.hpp"
#include "support/helpers.hpp"

namespace {
int reported_info = 0;

using Pgemm = void(const char*, const char*, const int*, const int*, const int*, const void*,
                   const void*, const int*, const int*, const int*, const void*, const int*,
                   const int*, const int*, const void*, void*, const int*, const int*, const int*);
}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_gridmap(int* context, const int* ranks, int leading, int rows, int cols);
void Cblacs_gridexit(int context);
Pgemm psgemm_, pdgemm_, pcgemm_, pzgemm_;

// These take the place of ScaLAPACK's, which end the job.
void PB_Cwarn(int /*context*/, int /*line*/, const char* /*routine*/, const char* /*format*/, ...) {
}
void PB_Cabort(int /*context*/, const char* /*routine*/, int info) { reported_info = info; }
}
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::test {
namespace {

using Number = std::complex<double>;
using detail::pblas::BlacsGrid;

int world_size() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

// A grid of the last ranks, in reverse and by columns, with its own settings.
class TestGrid : public BlacsGrid {
 public:
  explicit TestGrid(Grid shape, const std::string& workspace = "", bool verbose = false)
      : BlacsGrid(make_context(shape)) {
    setenv("FOXGRID_PGEMM_DEVICE", under_test().device.c_str(), 1);
    setenv("FOXGRID_PGEMM_WORKSPACE", workspace.c_str(), 1);
    setenv("FOXGRID_PGEMM_VERBOSE", verbose ? "1" : "0", 1);
  }
  TestGrid(const TestGrid&) = delete;
  TestGrid& operator=(const TestGrid&) = delete;
  ~TestGrid() {
    if (has_this_rank()) Cblacs_gridexit(context);
  }

 private:
  static int make_context(Grid shape) {
    std::vector<int> ranks(world_size());
    std::iota(ranks.rbegin(), ranks.rend(), 0);
    int made = 0;
    Cblacs_get(-1, 0, &made);
    Cblacs_gridmap(&made, ranks.data(), shape.rows, shape.rows, shape.cols);
    return made;
  }
};

// A matrix's rows or columns.
struct Dealing {
  int first_block = 4;
  int block = 4;
  int source = 0;
  int before = 0;  // indices outside the submatrix
  int after = 0;

  // Found by dealing the blocks out one by one. They count from the submatrix's first.
  [[nodiscard]] std::vector<int> indices_of(int part, int parts, int count) const {
    std::vector<int> indices;
    int owner = source;
    for (int index = -before, left = first_block; index < count + after; ++index) {
      if (source < 0 || owner == part) indices.push_back(index);
      if (--left > 0) continue;
      left = block;
      owner = (owner + 1) % parts;
    }
    return indices;
  }
};
using Dealings = std::array<Dealing, 2>;

struct TestMatrix {
  TestMatrix(const BlacsGrid& grid, const Dealings& how, int m, int n)
      : rows(how[0].indices_of(grid.row, grid.rows, m)),
        cols(how[1].indices_of(grid.col, grid.cols, n)),
        size{m, n},
        start{how[0].before + 1, how[1].before + 1},
        leading(cols.empty() ? 1 : std::max(1, static_cast<int>(rows.size()) + how[0].after)),
        descriptor{2,
                   grid.context,
                   how[0].before + m + how[0].after,
                   how[1].before + n + how[1].after,
                   how[0].first_block,
                   how[1].first_block,
                   how[0].block,
                   how[1].block,
                   how[0].source,
                   how[1].source,
                   leading} {
    if (how[0].first_block == how[0].block && how[1].first_block == how[1].block) {
      descriptor[0] = 1;
      descriptor.erase(descriptor.begin() + 4, descriptor.begin() + 6);
    }
  }

  // The local array, with `outside` around the submatrix.
  [[nodiscard]] std::vector<Number> values(const std::function<Number(int, int)>& entry,
                                           Number outside) const {
    std::vector<Number> all(leading * cols.size(), outside);
    for (std::size_t j = 0; j < cols.size(); ++j) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] < 0 || rows[i] >= size[0] || cols[j] < 0 || cols[j] >= size[1]) continue;
        all[j * leading + i] = entry(rows[i], cols[j]);
      }
    }
    return all;
  }

  std::vector<int> rows;
  std::vector<int> cols;
  std::array<int, 2> size;
  std::array<int, 2> start;
  int leading;
  std::vector<int> descriptor;
};

struct Call {
  int m = 0, n = 0, k = 0;
  char op_a = 'N', op_b = 'N';
  Dealings a = {}, b = {}, c = {};
  Number alpha = 1, beta = 0;
};

template <class V>
std::vector<Number> call_as(const Call& t, const std::array<TestMatrix, 3>& matrices,
                            const std::array<std::vector<Number>, 3>& values) {
  const auto narrowed = [](Number x) {
    if constexpr (detail::is_complex<V>) {
      return V(x);
    } else {
      return static_cast<V>(x.real());
    }
  };
  std::array<std::vector<V>, 3> arrays;
  for (int i = 0; i < 3; ++i) {
    for (const Number x : values[i]) arrays[i].push_back(narrowed(x));
  }
  const auto& [a, b, c] = matrices;
  const V alpha = narrowed(t.alpha);
  const V beta = narrowed(t.beta);
  detail::by_value_type<V>(psgemm_, pdgemm_, pcgemm_, pzgemm_)(
      &t.op_a, &t.op_b, &t.m, &t.n, &t.k, &alpha, arrays[0].data(), &a.start[0], &a.start[1],
      a.descriptor.data(), arrays[1].data(), &b.start[0], &b.start[1], b.descriptor.data(), &beta,
      arrays[2].data(), &c.start[0], &c.start[1], c.descriptor.data());
  return {arrays[2].begin(), arrays[2].end()};
}

// Entries are small integers, so that every order of sums gives the same product. What must not be
// read is NaN.
void check_call(const BlacsGrid& grid, Call t, int precision) {
  if (!grid.has_this_rank()) return;
  const bool has_imaginary_parts = precision >= 2;
  if (!has_imaginary_parts) {
    t.alpha.imag(0);
    t.beta.imag(0);
  }
  const auto entry = [&](int seed, int i, int j) {
    const auto part = [&](int which) { return std::round(8 * random_at(which, i, j)); };
    return Number(part(seed), has_imaginary_parts ? part(seed + 3) : 0);
  };
  const Number nan(std::nan(""), std::nan(""));
  const auto is_plain = [](char op) { return op == 'N' || op == 'n'; };
  const auto stored = [&](int seed, char op, Number factor) {
    return [&, seed, op, factor](int i, int j) {
      if (factor == 0.0) return nan;
      if (is_plain(op)) return entry(seed, i, j);
      return op == 'T' || op == 't' ? entry(seed, j, i) : std::conj(entry(seed, j, i));
    };
  };
  const std::array matrices{
      is_plain(t.op_a) ? TestMatrix(grid, t.a, t.m, t.k) : TestMatrix(grid, t.a, t.k, t.m),
      is_plain(t.op_b) ? TestMatrix(grid, t.b, t.k, t.n) : TestMatrix(grid, t.b, t.n, t.k),
      TestMatrix(grid, t.c, t.m, t.n)};
  const std::array calls{call_as<float>, call_as<double>, call_as<std::complex<float>>,
                         call_as<Number>};
  reported_info = 0;
  const std::vector<Number> found =
      calls[precision](t, matrices,
                       {matrices[0].values(stored(0, t.op_a, t.alpha), nan),
                        matrices[1].values(stored(1, t.op_b, t.alpha), nan),
                        matrices[2].values(stored(2, 'N', t.beta), 77)});
  const auto product = [&](int i, int j) {
    Number sum = 0;
    for (int l = 0; l < t.k; ++l) sum += entry(0, i, l) * entry(1, l, j);
    return t.alpha * sum + t.beta * entry(2, i, j);
  };
  EXPECT_EQ(reported_info, 0);
  EXPECT_EQ(found, matrices[2].values(product, 77));
}

// What the drop-in says of a call, on the grid's first rank.
std::optional<std::string> report_on(const BlacsGrid& grid, const Call& t, int precision = 1) {
  testing::internal::CaptureStderr();
  check_call(grid, t, precision);
  std::string report = testing::internal::GetCapturedStderr();
  return grid.rank() == 0 ? std::optional(report) : std::nullopt;
}

Grid squarest_grid() { return choose_grid(world_size(), 1, 1); }

TEST(DropIn, RandomDescriptorsOffsetsTransposesAndSubgrids) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed) + world_size());
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::vector<Grid> shapes = all_grids(world_size());
  if (world_size() > 2) shapes.push_back(choose_grid(world_size() - 1, 1, 1));
  for (const Grid shape : shapes) {
    for (const char* workspace : {"", "6K"}) {
      const TestGrid grid(shape, workspace);
      const auto dealing = [&](int parts) {
        const int block = 1 + below(below(4) == 0 ? 40 : 6);
        return Dealing{below(3) == 0 ? 1 + below(9) : block, block,
                       below(8) == 0 ? -1 : below(parts), below(2) * below(12),
                       below(2) * below(4)};
      };
      const auto dealings = [&] { return Dealings{dealing(shape.rows), dealing(shape.cols)}; };
      const auto size = [&] { return below(below(4) == 0 ? 6 : 50); };
      const auto flag = [&] { return "NNnTtCc"[below(7)]; };
      const auto scalar = [&] {
        return below(6) == 0 ? Number(0) : Number(1 + below(2), below(3) - 1);
      };
      for (int trial = 0; trial < (under_test().device == "cpu" ? 80 : 12); ++trial) {
        SCOPED_TRACE(fmt::format("{}x{}, workspace '{}', trial {}", shape.rows, shape.cols,
                                 workspace, trial));
        Call t{size(),     size(),     size(),     flag(),   flag(),
               dealings(), dealings(), dealings(), scalar(), scalar()};
        if (below(2) == 0) t.a[0] = t.c[0];
        if (below(2) == 0) t.b[1] = t.c[1];
        check_call(grid, t, trial % 4);
      }
    }
  }
}

TEST(DropIn, ChoosesItsMethodByTheShape) {
  const TestGrid grid(squarest_grid(), "", true);
  const auto expect_method = [&](const Call& t, const std::string& method) {
    if (const auto report = report_on(grid, t)) {
      EXPECT_THAT(*report, HasSubstr(under_test().device + ", " + method));
    }
  };
  expect_method({72, 72, 72}, "Fox");
  expect_method({8, 8, 2000, 'T'}, world_size() > 1 ? "split k" : "Fox");
}

// Checks on which device a product that is large enough for a GPU is made.
void expect_large_product_on(const BlacsGrid& grid, const std::string& device) {
  if (!grid.has_this_rank()) return;
  const int n = 768;
  const TestMatrix matrix(grid, {}, n, n);
  const std::vector<Number> ones = matrix.values([](int, int) { return 1; }, 0);
  testing::internal::CaptureStderr();
  const std::vector<Number> found =
      call_as<float>({n, n, n}, {matrix, matrix, matrix}, {ones, ones, ones});
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_EQ(report.find(device + ", ") != std::string::npos, grid.rank() == 0) << report;
  EXPECT_EQ(found, std::vector<Number>(ones.size(), n));
}

TEST(DropIn, ByDefaultOnlyALargeProductGoesToGpusAndOnlyIfNoneIsShared) {
  if (under_test().device != "cuda") GTEST_SKIP() << "there is no GPU under test";
  const bool shares = world_size() > 1 &&
                      Context(MPI_COMM_WORLD, {.device = "cuda"}).resources().transport != "nccl";
  const TestGrid grid(squarest_grid(), "", true);
  unsetenv("FOXGRID_PGEMM_DEVICE");
  if (const auto report = report_on(grid, {40, 40, 40})) {
    EXPECT_THAT(*report, HasSubstr("cpu, "));
  }
  expect_large_product_on(grid, shares ? "cpu" : "cuda");
}

TEST(DropIn, ByDefaultAGridOfSomeRanksLeavesTheGpusToTheOthers) {
  if (under_test().device != "cuda" || world_size() == 1) GTEST_SKIP() << "it needs GPUs and ranks";
  const TestGrid grid({1, 1}, "", true);
  unsetenv("FOXGRID_PGEMM_DEVICE");
  expect_large_product_on(grid, "cpu");
}

TEST(DropIn, KeepsToTheWorkspaceThatIsSet) {
  const TestGrid grid(squarest_grid(), "64K", true);
  const Dealings replicated{{{.source = -1}, {.source = -1}}};
  for (const Call& t : {Call{90, 80, 70, 'C', 'T'}, Call{30, 20, 900, 'T'},
                        Call{.m = 90, .n = 80, .k = 20, .c = replicated}}) {
    if (const auto report = report_on(grid, t, 3)) {
      EXPECT_LE(std::stoll(report->substr(report->rfind(',') + 1)), 64 << 10) << *report;
    }
  }
}

// As in LU, all three are parts of one array. It is replicated, and its sums are rounded.
TEST(DropIn, ReplicasOfATrailingUpdateHaveTheSameBits) {
  const TestGrid grid(squarest_grid());
  const int size = 60;
  const int k = 25;
  const int rest = size - k;
  const TestMatrix matrix(grid, {{{.source = -1}, {.source = -1}}}, size, size);
  std::vector<Number> x = matrix.values([](int i, int j) { return random_at(1, i, j); }, 0);
  std::vector<Number> expected = x;
  for (int j = k; j < size; ++j) {
    for (int i = k; i < size; ++i) {
      for (int l = 0; l < k; ++l) expected[j * size + i] += x[l * size + i] * x[j * size + l];
    }
  }
  const Number one = 1;
  const std::array<int, 2> at{1, k + 1};
  const int* d = matrix.descriptor.data();
  pzgemm_("N", "N", &rest, &rest, &k, &one, x.data(), &at[1], &at[0], d, x.data(), &at[0], &at[1],
          d, &one, x.data(), &at[1], &at[1], d);
  std::vector<Number> first = x;
  MPI_Bcast(first.data(), 2 * size * size, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  EXPECT_EQ(x, first);
  for (std::size_t i = 0; i < x.size(); ++i) ASSERT_LT(std::abs(x[i] - expected[i]), 1e-13);
}

TEST(DropIn, BadArgumentsGetScalapacksCodes) {
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "Cblacs_gridinfo"), &library), 0);
  auto* const original =
      reinterpret_cast<Pgemm*>(dlsym(dlopen(library.dli_fname, RTLD_LAZY), "pdgemm_"));
  ASSERT_NE(original, nullptr);
  ASSERT_NE(original, &pdgemm_);

  // A rank outside the grid gets the context -1. With alpha 0 and beta 1, a valid call does
  // nothing.
  const TestGrid grid(choose_grid(std::max(1, world_size() - 1), 1, 1));
  std::mt19937 random(1);
  int faults = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<int> v{5, 6, 7};
    for (int matrix = 0; matrix < 3; ++matrix) {
      v.insert(v.end(), {2, 1, 2, grid.context, 9, 8, 3, 2, 2, 3, 0, 0, 9});
      if (random() % 2 == 0) continue;
      std::copy(v.end() - 5, v.end(), v.end() - 7);
      *(v.end() - 11) = 1;
    }
    const std::array flags{"NTCnX"[random() % 41 / 10], "NTCn?"[random() % 41 / 10]};
    for (int change = 0; change <= trial % 3; ++change) {
      const std::size_t place = random() % v.size();
      const int value = std::array{-2, -1, 0, 1, 3, 4, 9}[random() % 7];
      // The BLACS look A's context up without checking that there is one.
      v[place] = place == 6 ? -1 : value;
    }
    const auto info_of = [&](Pgemm* routine) {
      const double zero = 0;
      const double one = 1;
      reported_info = 0;
      routine(&flags[0], &flags[1], &v[0], &v[1], &v[2], &zero, nullptr, &v[3], &v[4], &v[5],
              nullptr, &v[16], &v[17], &v[18], &one, nullptr, &v[29], &v[30], &v[31]);
      return reported_info;
    };
    ASSERT_EQ(info_of(pdgemm_), info_of(original)) << testing::PrintToString(v);
    if (reported_info != 0) ++faults;
  }
  EXPECT_GT(faults, 2000);
}

}  // namespace
}  // namespace foxgrid::test
