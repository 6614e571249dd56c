// Every row of ../shared/formats/manifest.tsv.
#include <cmath>
#include <map>

#include "io/stream/tokens.hpp"
#include "reading.hpp"

namespace foxgrid::test {
namespace {

class SharedFormats : public Reading {
 protected:
  void SetUp() override {
    Reading::SetUp();
    if (!std::filesystem::exists(shared + "manifest.tsv")) GTEST_SKIP() << shared << " is absent";
  }

  void check_good_file(const std::vector<std::string_view>& row) {
    const Rows a = read(shared + std::string(row[0]), {.finite = true, .system = true});
    double nonzeros = 0;
    long double squares = 0;
    long double weighted = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < a[i].size(); ++j) {
        const long double value = a[i][j];
        nonzeros += value != 0 ? 1 : 0;
        squares += value * value;
        weighted += value * static_cast<long double>(i + 2 * j + 3);
      }
    }
    const std::vector<double> found{
        static_cast<double>(a.size()), static_cast<double>(a.at(0).size()), nonzeros,
        static_cast<double>(std::sqrt(squares)), static_cast<double>(weighted)};
    for (std::size_t k = 0; k < found.size(); ++k) {
      const double expected = detail::to_real(row[k + 2]).value_or(NAN);
      EXPECT_NEAR(found[k], expected, 1e-12 * std::abs(expected)) << "column " << k + 3;
    }
  }

  const std::string shared = FOXGRID_SHARED "/formats/";
};

TEST_F(SharedFormats, EveryFileIsReadOrRefusedAsListed) {
  const std::map<std::string_view, std::string> causes{
      {"bad_truncated.mtx", "ends early, after 13 of 20 entries"},
      {"bad_too_many_entries.mtx", "line 21: there are more entries than the 18 declared"},
      {"bad_index_out_of_range.mtx", "line 19: row index 7 is beyond the 6 rows"},
      {"bad_zero_index.mtx", "line 3: .*index 0, but indices start at 1"},
      {"bad_complex.mtx", "complex values are not supported"},
      {"bad_nan.mtx", "line 11: NaN at row 3, column 3"},
      {"bad_value.mtx", "line 7: '5,25' is not a number"},
      {"bad_huge_count.mtx", "1000000000000000 entries are declared, more than the file holds"},
      {"bad_empty.mtx", "file is empty"},
      {"bad_html_page.mtx", "an HTML page, not a matrix"},
      {"bad_git_lfs_pointer.mtx", "a Git LFS pointer, not the data"},
      {"bad_symmetric_both_triangles.mtx",
       "declared symmetric, but both triangles are stored .line"},
      {"bad_truncated.mtx.gz", "gzip stream ends early"},
      {"bad_truncated.npy", "ends early"},
      {"bad_ragged.csv", "line 4: it has 5 values, but line 1 has 6"},
      {"bad_indptr.h5", "indptr.* decreases"},
  };
  std::ifstream manifest(shared + "manifest.tsv");
  std::string line;
  std::getline(manifest, line);
  int rows = 0;
  for (; std::getline(manifest, line); ++rows) {
    const std::vector<std::string_view> row = detail::split_at(line, '\t');
    SCOPED_TRACE(row[0]);
    if (row[1] == "ok") {
      EXPECT_EQ(message_of([&] { check_good_file(row); }), "nothing was thrown");
      continue;
    }
    const std::string message = refusal_of(shared + std::string(row[0]), {.finite = true});
    EXPECT_THAT(message, HasSubstr(row[0]));
    EXPECT_THAT(message, testing::ContainsRegex(causes.at(row[0])));
  }
  EXPECT_GT(rows, std::ssize(causes));
}

TEST_F(SharedFormats, SystemsComeWithTheirRightHandSides) {
  for (const char* name :
       {"frame6.tar.gz", "savemat_system_compressed.mat", "layout_system.txt",
        "layout_system_spd.txt", "layout_csr_text.txt", "layout_csr_text_spd.txt"}) {
    Input input(context, shared + name, {.system = true});
    const Rows a = rows_of(input, true);
    const Rows b = part_of(input, Input::Part::rhs);
    ASSERT_EQ(b.size(), a.size()) << name;
    for (std::size_t i = 0; i < a.size(); ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < a.size(); ++j) sum += a[i][j] * static_cast<double>(j + 1);
      EXPECT_THAT(b[i], testing::ElementsAre(testing::DoubleNear(sum, 1e-12))) << name;
    }
  }
}

}  // namespace
}  // namespace foxgrid::test
