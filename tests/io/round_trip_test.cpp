// What is written reads back to the bit, in windows so small that every border is crossed.
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "io/matrices/convert.hpp"
#include "io/matrices/writers.hpp"
#include "io/samples.hpp"

namespace foxgrid::detail {
namespace {

struct Form {
  const char* extension;
  Storage storage;
};

constexpr std::array forms{
    Form{".mtx", Storage::dense},   Form{".mtx", Storage::coo},   Form{".mtx.gz", Storage::coo},
    Form{".h5", Storage::dense},    Form{".h5", Storage::coo},    Form{".h5", Storage::csr},
    Form{".npy", Storage::dense},   Form{".npz", Storage::coo},   Form{".npz", Storage::csr},
    Form{".petsc", Storage::dense}, Form{".petsc", Storage::csr}, Form{".csv", Storage::dense},
    Form{".txt.gz", Storage::dense}};

// Half of the places are empty. The rest are special values, whole numbers, or any finite bits.
std::optional<double> awkward_entry(std::uint64_t seed, std::int64_t i, std::int64_t j) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array special{
      0.0,  -0.0, Limits::infinity(), -Limits::infinity(),  Limits::quiet_NaN(),
      1e22, 1e23, Limits::max(),      Limits::denorm_min(), -Limits::min()};
  const std::uint64_t bits = hash_pair(hash_pair(seed, i), j);
  const std::uint64_t choice = scramble(bits) % 8;
  if (choice < 4) return std::nullopt;
  if (choice == 4) return special[bits % special.size()];
  if (choice == 5) return static_cast<double>(bits % 4 + 1);
  const auto value = std::bit_cast<double>(bits);
  return std::isfinite(value) ? value : 0.1;
}

std::vector<std::uint64_t> bits_of(std::span<const double> values) {
  std::vector<std::uint64_t> bits;
  for (const double value : values) bits.push_back(std::bit_cast<std::uint64_t>(value));
  return bits;
}

class RoundTrip : public WithSamples {
 protected:
  [[nodiscard]] Target target(const std::string& stem, const Form& form) const {
    Target to = target_named(folder + stem + form.extension, OutputFormat::market);
    to.file.dataset = "A";
    return to;
  }

  void expect_content(const std::string& path, Shape shape, const EntryRule& rule) {
    const std::unique_ptr<Source> found = open_source(runtime, path, {});
    ASSERT_EQ(found->shape().rows, shape.rows);
    ASSERT_EQ(found->shape().cols, shape.cols);
    Sample expected(runtime, shape, rule);
    if (shape.sparse) {
      const RowPartition rows =
          RowPartition::gather(comm, even_share(shape.rows, comm.rank(), comm.size()).size());
      const Csr<double> a = found->read_rows(rows);
      const Csr<double> b = expected.read_rows(rows);
      EXPECT_EQ(a.starts, b.starts);
      EXPECT_EQ(a.columns, b.columns);
      EXPECT_EQ(bits_of(a.values), bits_of(b.values));
      return;
    }
    const auto block_of = [&](Source& source) {
      const BlockCyclic layout = checkerboard(comm, comm.size(), shape.rows, shape.cols);
      std::vector<double> block(layout.rows.count() * shape.cols);
      source.read_block(layout, [&](std::int64_t j, std::span<const double> column) {
        std::copy(column.begin(), column.end(), block.begin() + j * std::ssize(column));
      });
      return bits_of(block);
    };
    EXPECT_EQ(block_of(*found), block_of(expected));
  }

  void convert_and_compare(const Form& form, Shape shape, std::uint64_t seed) {
    SCOPED_TRACE(fmt::format("{} x {} {} to {} as storage {}, seed {}", shape.rows, shape.cols,
                             shape.sparse ? "sparse" : "dense", form.extension,
                             static_cast<int>(form.storage), seed));
    const EntryRule rule = [=](std::int64_t i, std::int64_t j) {
      return awkward_entry(seed, i, j);
    };
    const Target joint = target("/joint", form);
    Sample sample(runtime, shape, rule);
    convert_matrix(runtime, sample, joint, form.storage, {}, 3 + static_cast<int>(seed % 40));
    if (comm.rank() == 0) {
      const Target lone = target("/lone", form);
      Sample whole(alone, shape, rule);
      convert_matrix(alone, whole, lone, form.storage, {});
      EXPECT_TRUE(bytes_in(joint.file.path) == bytes_in(lone.file.path));
    }
    const bool is_sparse = form.storage != Storage::dense;
    expect_content(joint.file.path, {shape.rows, shape.cols, is_sparse},
                   [&](std::int64_t i, std::int64_t j) {
                     const std::optional<double> value = rule(i, j);
                     return is_sparse && !shape.sparse && value == 0.0 ? std::nullopt : value;
                   });
    comm.barrier();
  }
};

TEST_F(RoundTrip, EveryFormatLayoutAndShape) {
  using Sizes = std::pair<std::int64_t, std::int64_t>;
  std::uint64_t count = 0;
  for (const Form& form : forms) {
    const auto any = [&] { return static_cast<std::int64_t>(2 + scramble(++count) % 17); };
    for (const Sizes& sizes :
         {Sizes{0, 0}, {0, 3}, {4, 0}, {1, 1}, {1, 47}, {47, 1}, {7, 3}, {any(), any()}}) {
      const OutputFormat format = target("/", form).format;
      const bool is_table = format == OutputFormat::csv || format == OutputFormat::table;
      if (is_table && sizes.first * sizes.second == 0) continue;
      for (const bool sparse : {false, true}) {
        convert_and_compare(form, {sizes.first, sizes.second, sparse}, scramble(++count));
      }
    }
  }
}

TEST_F(RoundTrip, FloatsFromAnyBlockCyclicLayout) {
  const auto entry = [](std::int64_t i, std::int64_t j) {
    return static_cast<double>(static_cast<float>(test::random_at(1, i, j)));
  };
  std::uint64_t count = 0;
  for (const Grid grid : test::all_grids(comm.size())) {
    const auto matrix = test::dense_matrix<float>(context, 11, 7, {grid, 2, 3}, entry);
    for (const char* extension : {".mtx", ".h5", ".npy", ".npz", ".petsc", ".csv"}) {
      SCOPED_TRACE(fmt::format("{} from a {}x{} grid", extension, grid.rows, grid.cols));
      const Target to = target("/a", {extension, Storage::dense});
      const std::int64_t window = std::array{4, 25, 1000, 9, 2}[count++ % 5];
      write_dense(runtime, Access::state(matrix).matrix.read(), to, {}, window);
      expect_content(to.file.path, {11, 7, false}, entry);
      comm.barrier();
    }
  }
}

TEST_F(RoundTrip, ColumnsPastThirtyTwoBits) {
  constexpr std::int64_t cols = std::int64_t{1} << 33;
  SparseRows wide{comm.size(), cols, {}};
  wide.own.add(comm.rank(), 1);
  wide.own.add(cols - 1 - comm.rank(), 2);
  wide.own.end_row();
  for (const Form& form : forms) {
    if (form.storage == Storage::dense) continue;
    SCOPED_TRACE(form.extension);
    SparseRows matrix = wide;
    if (form.storage == Storage::coo) make_coo(runtime, matrix);
    write_sparse(comm, matrix, target("/wide", form), {});
    const auto found = open_source(runtime, target("/wide", form).file.path, {});
    EXPECT_EQ(found->shape().cols, cols);
    EXPECT_EQ(found->read_rows(RowPartition::gather(comm, 1)).columns, wide.own.columns);
  }
}

TEST_F(RoundTrip, ARefusedConversionLeavesTheInputUnreadAndNoFile) {
  Input input(context, "gen:poisson2d:3");
  const auto attempt = [&](const char* name, Storage storage) {
    Output output(context, folder + name);
    return test::message_of([&] { convert(input, output, storage); });
  };
  EXPECT_THAT(attempt("/a.npy", Storage::csr), test::HasSubstr("can only be dense"));
  EXPECT_THAT(attempt("/a.npz", Storage::dense), test::HasSubstr("can only be sparse"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  comm.barrier();
  Output output(context, folder + "/a.npz");
  EXPECT_EQ(convert(input, output).entries, 33);
}

}  // namespace
}  // namespace foxgrid::detail
