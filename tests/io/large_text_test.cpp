// Seeded files that take several rounds, and archives.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "reading.hpp"

namespace foxgrid::test {
namespace {

class LargeText : public Reading {
 protected:
  struct Triplet {
    std::size_t row;
    std::size_t col;
    double value;
  };

  // With many repeats, whose sum depends on their order. Sets `expected`.
  std::vector<Triplet> draw(std::size_t n, std::size_t count, unsigned seed) {
    std::mt19937_64 random(seed);
    std::vector<Triplet> triplets{{n - 1, n - 1, 0.5}};
    while (triplets.size() < count) {
      const double value =
          std::ldexp(random_at(seed, std::ssize(triplets)), static_cast<int>(random() % 60));
      triplets.push_back({random() % n, random() % n, value});
    }
    std::reverse(triplets.begin(), triplets.end());
    expected.assign(n, std::vector<double>(n));
    for (const Triplet& entry : triplets) expected[entry.row][entry.col] += entry.value;
    return triplets;
  }

  static std::string lines_of(const std::vector<Triplet>& triplets) {
    std::string text;
    for (const Triplet& entry : triplets)
      text += fmt::format("{} {} {}\n", entry.row + 1, entry.col + 1, entry.value);
    return text;
  }

  static std::string csr_text_of(std::vector<Triplet> triplets, std::size_t n) {
    std::stable_sort(triplets.begin(), triplets.end(),
                     [](auto a, auto b) { return a.row < b.row; });
    std::string text = fmt::format("{}\n", triplets.size());
    for (std::size_t row = 0, e = 0; row <= n; ++row) {
      while (e < triplets.size() && triplets[e].row < row) ++e;
      text += fmt::format("{}{}", e, row < n ? ' ' : '\n');
    }
    for (const Triplet& entry : triplets) text += fmt::format("{} ", entry.col);
    text += '\n';
    for (const Triplet& entry : triplets) text += fmt::format("{} ", entry.value);
    return text + '\n';
  }

  [[nodiscard]] std::string table(std::string_view separator, std::string_view end) const {
    std::string text;
    for (const std::vector<double>& row : expected) {
      for (const double& value : row)
        text += fmt::format("{}{}", value, &value == &row.back() ? end : separator);
    }
    return text;
  }

  Rows expected;
};

std::string banner(std::size_t n, std::size_t count, const char* kind = "general") {
  return fmt::format("%%MatrixMarket matrix coordinate real {}\n{} {} {}\n", kind, n, n, count);
}

TEST_F(LargeText, SmallMatricesReadBackExactlyInEveryTextFormat) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const std::size_t n = 1 + seed * seed % 11;
    const std::vector<Triplet> triplets = draw(n, 1 + seed * 7 % 40, seed);
    const std::string name = seed % 2 == 0 ? "a" : "a.gz";
    for (const auto& [format, text] : std::initializer_list<std::pair<const char*, std::string>>{
             {"mtx", banner(n, triplets.size()) + lines_of(triplets)},
             {"triplets", lines_of(triplets)},
             {"csr-text", csr_text_of(triplets, n)},
             {"table", table("\t", "\r\n\r\n")},
             {"csv", table(", ", "\n")},
             {"sized", fmt::format("{} {}\n", n, n) + table(" ", " ")}}) {
      EXPECT_EQ(read(file_with(text, name), {.format = format}), expected) << text;
    }
  }
}

TEST_F(LargeText, RepeatsAreSummedInFileOrderAcrossRounds) {
  const std::vector<Triplet> triplets = draw(150, 280'000, 1);
  const std::string lines = lines_of(triplets);
  EXPECT_TRUE(read(file_with(banner(150, triplets.size()) + lines)) == expected);
  EXPECT_TRUE(read(file_with(lines)) == expected);
  EXPECT_TRUE(read(file_with(csr_text_of(triplets, 150))) == expected);
}

TEST_F(LargeText, ALineMayBeLongerThanARound) {
  expected.assign(2, std::vector<double>(70'000));
  for (int e = 0; e < 140'000; ++e) expected[e % 2][e / 2] = random_at(3, e);
  EXPECT_TRUE(read(file_with(table(",", " # 1, 2\n"))) == expected);
  expected[1].pop_back();
  EXPECT_THAT(refusal_of(file_with(table(" ", "\n"))),
              HasSubstr("line 2: it has 69999 values, but line 1 has 70000"));
}

TEST_F(LargeText, TheFirstFaultIsNamedWhereverItLies) {
  std::string filler;
  for (int line = 0; line < 40'000; ++line)
    filler += "2 1 1" + std::string(30, ' ') + "\n% a comment\n";
  const auto refusal = [&](std::size_t declared, const std::string& second,
                           const std::string& third) {
    const std::string text = banner(2, declared, "symmetric") + filler + second + filler + third;
    return refusal_of(file_with(text), {.finite = true});
  };
  EXPECT_THAT(refusal(80'002, "1 1 inf\n", "x\n"), HasSubstr("line 80003: Inf"));
  EXPECT_THAT(refusal(40'001, "", "x\n"), HasSubstr("line 80005: there are more entries"));
  EXPECT_THAT(refusal(80'001, "", "1 2 1"),
              HasSubstr("line 160003 is above the diagonal, line 3 below"));
  EXPECT_THAT(refusal(80'001, "", ""), HasSubstr("ends early, after 80000 of 80001"));
}

std::string tar_of(std::initializer_list<std::pair<std::string, std::string>> members) {
  std::string tar;
  for (const auto& [name, content] : members) {
    std::string header(512, '\0');
    const auto put = [&](std::size_t at, const std::string& field) {
      header.replace(at, field.size(), field);
    };
    put(0, name);
    put(124, fmt::format("{:011o}", content.size()));
    put(148, "        0");
    put(257, std::string("ustar\0"
                         "00",
                         8));
    put(148, fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)) + '\0');
    tar += header + content + std::string(-content.size() % 512, '\0');
  }
  return tar + std::string(1024, '\0');
}

TEST_F(LargeText, AnArchiveHasItsPartsInAnyOrder) {
  const std::vector<Triplet> triplets = draw(2, 30'000, 5);
  const std::string a = banner(2, triplets.size()) + lines_of(triplets);
  const std::string array = "%%MatrixMarket matrix array real general\n";
  const std::string b = array + "2 1\n1\n2\n";
  const std::string places = array + "2 2\n1\n2\n3\n4\n";
  const std::string whole =
      tar_of({{"m/m_coord.mtx", places}, {"m/m_x.mtx", b}, {"m/m.mtx", a}, {"m/m_b.mtx", b}});
  for (const std::string& tar :
       {whole, tar_of({{"k_b.mtx", b}, {"k.mtx", a}, {"._k.mtx", "?"}, {"k_coord.mtx", places}})}) {
    Input input(context, file_with(tar, "m.tar.gz"));
    EXPECT_EQ(input.format(), "tar");
    EXPECT_EQ(rows_of(input, true), expected);
    EXPECT_EQ(part_of(input, Input::Part::rhs), (Rows{{1}, {2}}));
    EXPECT_EQ(part_of(input, Input::Part::coordinates), (Rows{{1, 3}, {2, 4}}));
    EXPECT_EQ(part_of(input, Input::Part::guess), Rows{});
  }
  EXPECT_THAT(refusal_of(file_with(whole.substr(0, whole.size() / 2))),
              HasSubstr("the archive ends early"));
  EXPECT_THAT(refusal_of(file_with(tar_of({{"a.mtx", b}, {"c.mtx", b}}))),
              HasSubstr("2 other matrices"));
  EXPECT_THAT(refusal_of(file_with(tar_of({{"m/m.mtx", array + "1 1\nx\n"}}))),
              testing::ContainsRegex("'m.mtx' in .*, line 3: 'x'"));
}

}  // namespace
}  // namespace foxgrid::test
