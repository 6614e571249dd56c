// Reading and writing in pieces so small that every border is crossed.
#include "io/formats/hdf5/hdf5.hpp"
#include "io/formats/hdf5/hdf5_writer.hpp"
#include "io/stream/text_rounds.hpp"
#include "io/stream/text_sink.hpp"
#include "io/stream/tokens.hpp"
#include "support/folder.hpp"

namespace foxgrid::detail {
namespace {

class Pieces : public test::WithFolder {
 protected:
  // Line i has its own number, then i % 7 dots. Returns how often each was seen, in its place.
  std::vector<int> count_lines(const std::string& path, int lines, std::int64_t piece_bytes) {
    std::unique_ptr<TextStream> stream;
    if (comm.rank() == 0) {
      TextSink sink(path);
      for (int i = 1; i <= lines; ++i) {
        sink.write(fmt::format("{} {}{}", i, std::string(i % 7, '.'), i < lines ? "\n" : ""));
      }
      sink.commit();
      stream = std::make_unique<TextStream>(path);
      stream->line();
    }
    std::vector<int> seen(lines, 0);
    TextRounds rounds(comm, path, std::move(stream), 1, piece_bytes);
    while (const auto piece = rounds.next()) {
      std::int64_t number = piece->first_line;
      for (const std::string_view line : split_at(piece->text, '\n')) {
        if (line == fmt::format("{} {}", number, std::string(number % 7, '.')))
          ++seen.at(number - 1);
        ++number;
      }
    }
    comm.reduce(std::span(seen), MPI_SUM);
    return seen;
  }

  DenseMatrix<double> example(const Layout& layout) {
    return test::dense_matrix<double>(context, 11, 7, layout, entry);
  }
  static double entry(std::int64_t i, std::int64_t j) { return test::random_at(1, i, j); }
};

TEST_F(Pieces, EveryLineReachesOneRankWithItsNumber) {
  std::vector<int> once_but_the_header(40, 1);
  once_but_the_header[0] = 0;
  for (const char* name : {"/plain.txt", "/packed.txt.gz"}) {
    for (const std::int64_t bytes : {1, 2, 5, 13, 1000}) {
      EXPECT_EQ(count_lines(folder + name, 40, bytes), once_but_the_header) << name << bytes;
    }
  }
}

TEST_F(Pieces, Hdf5IsRowMajorFromAnyLayout) {
  std::vector<double> expected(77);
  for (int e = 0; e < 77; ++e) expected[e] = entry(e / 7, e % 7);
  const std::string path = folder + "/a.h5";
  for (const Grid grid : test::all_grids(comm.size())) {
    for (const std::int64_t block : {0, 2}) {
      const auto matrix = example({grid, block, block});
      write_hdf5(runtime, Access::state(matrix).matrix.read(), {path, "a"}, {}, 8);
      const h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
      std::vector<double> found(77);
      H5Dread(h5::Handle(H5Dopen2(file, "a", H5P_DEFAULT)), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
              H5P_DEFAULT, found.data());
      EXPECT_EQ(found, expected);
    }
  }
}

TEST(Tokens, NumbersAsPeopleWriteThem) {
  EXPECT_EQ(to_real("+1."), 1);
  EXPECT_EQ(to_real("-1.5D+03"), -1500);
  EXPECT_EQ(to_real(".5e-1"), 0.05);
  EXPECT_EQ(to_integer("3.000e+00"), 3);
  for (const char* word : {"", "+", "+-1", "1,5", "1e", "1d", "1e2d3", "0x10", "1e999", "1.2.3"}) {
    EXPECT_EQ(to_real(word), std::nullopt) << word;
  }
  for (const char* word : {"2.5", "nan", "99999999999999999999"}) {
    EXPECT_EQ(to_integer(word), std::nullopt) << word;
  }
}

}  // namespace
}  // namespace foxgrid::detail
