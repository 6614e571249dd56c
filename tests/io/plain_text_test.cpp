// Tables, triplets and the plain layouts: their spellings, and what must be refused.
#include <clocale>

#include "reading.hpp"

namespace foxgrid::test {
namespace {

using PlainText = Reading;
using Part = Input::Part;

TEST_F(PlainText, EverySpellingGivesTheSameTable) {
  const Rows expected{{1.5, -2000}, {1, 0.25}};
  for (const char* text : {
           "1.5 -2000\n1 .25\n",
           "\xef\xbb\xbf\r\n\t1.5\t-2D+03 \r\n\r\n+1.  2.5E-1",
           "1.5 -2000\r1 .25\r",
           "\ufeff1.5 -2000\n1 .25\n",
           "# a, b; c\n% d\n1.5 -2000 # e\n# f\n1 .25\n",
           "1.5, -2000,\n,,\n1 , .25,\n",
           "\"1.5\",\"-2000\"\n\"1\",\"0.25\"\n",
           "\"1,5\",-2000\n1,\"0,25\"\n",
           "sep=;\n1,5;-2000\n1;0,25\n",
           "1.5;-2000\n1;0.25\n",
           "i;j\n1.5;\u22122000\n1;0.25\n",
           "1,5\t-2000\n1\t0,25\n",
           "Stiffness matrix 2 of 7\n\nu v\n1.5 -2000\n1 .25\n",
           "Run 3; in kN,\nu [m],v [m]\n1.5,-2000\n1,.25\n",
           ",0,1\n0,1.5,-2000\n1,1,0.25\n",
           "0,1\n1.5,-2000.0\n1.0,0.25\n",
           "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2000\n\"2\",1,0.25\n",
           "\"V1\" \"V2\"\n\"1\" 1.5 -2000\n\"2\" 1 0.25\n",
           "\tu\tv\n0\t1.5\t-2000\n1\t1\t0.25\n",
           "\t0\t1\n0\t1.5\t-2000\n1\t1\t0.25\n",
           "V1 V2\n1 1.5 -2000\n2 1 0.25\n",
           "# stiffness matrix coordinate list format\n1.5 -2000\n1 .25\n",
           "%%MatrixMarket matrix array real general\n# a\n2 2 % sizes\n1.5\n1\n-2e3\n.25\n",
           "2 2\n1.5 -2000 1\n.25\n",
           "2\n2\n1.5 -2000\n1 .25\n",
           "4\n0 2 4\n1 0 0 1\n-2000 1.5 1 .25\n",
           "4\n1 3 5\n1 2 1 2\n1.5 -2000 1 .25\n7 8\n",
           "i,j,value\n0,0,1.5\n0,1,-2000\n1,0,1\n1,1,0.5\n1,1,-0.25\n",
           "2 2 5\n1 1 1.5\n1 2 -2000\n2 1 1\n2 2 0.5\n2 2 -0.25\n",
           "# made by hand\n%%MatrixMarket matrix array real general\n2 2\n1.5\n1\n-2e3\n.25\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(message_of([&] { EXPECT_EQ(read(file_with(text)), expected); }),
              "nothing was thrown");
  }
}

TEST_F(PlainText, DamageIsNamedWithItsLine) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1.5 2\n\n3\n4 5\n", "line 3: it has 1 value, but line 1 has 2"},
           {"1.5 2 3 4\n3 4\n4 5\n", "line 1: it has 4 values, but line 2 has 2"},
           {"1,,2\n3,4,5\n", "line 1: a cell is empty"},
           {"4\t\t\n\t5\t\n\t\t6\n", "line 1: a cell is empty"},
           {"1 234\t2 345\n5 000\t6 000.5\n", "line 1: a blank in a cell may be between thousands"},
           {"\u20131.5 \u20132\n3 4\n", "line 1: "},
           {"4 4 5\n1 1 .5\n2 2 .5\n3 3 .5\n4 4 .5\n5 5 .5\n",
            "line 1: this looks like sizes of 4 x 4"},
           {"NA,2\n3,4\n5,6\n", "line 1: 'NA' is not a number"},
           {"1.5\n#N/A\n5\n", "line 2: '#N/A' is not a number"},
           {"u,v,w\n,0,7\n1,2,3\n", "line 2: a cell is empty"},
           {"about 1 2\n3 4\n", "line 1: 'about' is not a number"},
           {"%%MatrixMarket\u00a0matrix array real general\n1 1\n2\n", "not a Matrix Market file"},
           {"1.5x\n2\n", "line 1: '1.5x' is not a number"},
           {"1 5%\n2 3\n", "line 1: '5%' is not a number"},
           {"1+2j 3+0j\n1 2\n", "line 1: '1+2j' is complex"},
           {"1 2\nnan 3\n", "line 2: NaN"},
           {"1 1e999\n2 3\n", "line 1: '1e999' is not a number"},
           {"1.250;3\n2;0,5\n", "line 2 has a number with a comma and line 1 one with a point"},
           {"1,250\t3\n2\t4\n", "line 1: a comma could be a decimal mark or be between thousands"},
           {"words alone\n", "has no numbers"},
           {"2 3\n1 2 3\n4 5\n", "ends early, after 5 of the 2 x 3 values that line 1 declares"},
           {"1 3\n1 2 3\n4.5 5 6\n", "line 3: there are more values than the sizes declare"},
           {"900000000 900000000\n1 2 3\n", "ends early, after 3 of the 900000000 x 900000000"},
           {"3\n0 2 1 3\n0 1 2\n1 2 3\n1 1 1\n", "line 2: the row pointers decrease, from 2 to 1"},
           {"3\n0 1 3\n0 1 2\n1 2 3\n1 1\n",
            "line 3: column index 2, but the indices run from 0 to 1"},
           {"3\n0 1 3\n0 1 0\n1 2 3\n1\n", "ends early"},
           {"3\n0 1 4\n0 1 0\n1 2 3\n1 1\n",
            "line 2: as CSR text, its row pointers must end with the 3"},
           {"2 2 9\n1 1 .5\n1 2 .5\n2 1 .5\n2 2 .5\n",
            "line 1: this looks like sizes and a count of 9"},
           {"matrix coordinate real symmetric\n2 2 1\n2 1 .5\n", "not a Matrix Market file"},
           {"\n<HTML>\n1 2\n", "an HTML page"},
       }) {
    EXPECT_THAT(refusal_of(file_with(text), {.finite = true}), HasSubstr(cause)) << text;
  }
  EXPECT_THAT(refusal_of(file_with("1 1 1\n2 -2 1\n"), {.format = "triplets"}),
              HasSubstr("line 2: -2 is not a column index"));
  EXPECT_THAT(refusal_of(file_with(std::string("1 2\n\0\1", 6))), HasSubstr("is binary"));
  EXPECT_THAT(refusal_of(file_with("1"), {.format = "xls"}),
              HasSubstr("the choices are auto, mtx"));
}

TEST_F(PlainText, WhatCouldBeTwoThingsIsRefusedUntilItIsNamed) {
  std::string path = file_with("2 2\n4 1\n1 3\n");
  EXPECT_THAT(refusal_of(path), HasSubstr("--format sized or --format table"));
  EXPECT_THAT(refusal_of(path, {.system = true}), HasSubstr("--format sized or --format system"));
  EXPECT_EQ(read(path, {.format = "sized"}), (Rows{{4, 1}, {1, 3}}));
  EXPECT_EQ(read(path, {.if_in_doubt = "sized"}), (Rows{{4, 1}, {1, 3}}));
  EXPECT_EQ(read(path, {.format = "system"}), (Rows{{2, 2}, {4, 1}}));
  EXPECT_EQ(read(path, {.format = "csv"}), (Rows{{2, 2}, {4, 1}, {1, 3}}));
  EXPECT_EQ(read(path, {.vector_length = 3}), (Rows{{2, 2}, {4, 1}, {1, 3}}));

  path = file_with("1 1 4\n2 1 -1\n2 2 5\n");
  EXPECT_THAT(refusal_of(path), HasSubstr("--format triplets or --format table"));
  EXPECT_EQ(read(path, {.format = "triplets", .symmetric = true}), (Rows{{4, -1}, {-1, 5}}));
  EXPECT_EQ(read(path, {.format = "table"}), (Rows{{1, 1, 4}, {2, 1, -1}, {2, 2, 5}}));

  EXPECT_THAT(refusal_of(file_with("1,5\n2,25\n"), {.vector_length = 2}),
              HasSubstr("could be two values"));
  EXPECT_EQ(read(file_with("1,5\n2\n"), {.vector_length = 2}), (Rows{{1.5}, {2}}));
}

TEST_F(PlainText, AssumptionsAreNoted) {
  for (const auto& [text, format, note] : std::initializer_list<std::array<const char*, 3>>{
           {"u,v\n1.5,2\n", "csv", "line 1: 'u,v' is taken as a header"},
           {"2 1 0\n1 2 1\n0 1 2\n", "table", "use --format triplets"},
           {"4 1 0\n1 4 1\n0 1 4.5\n", "table", "use --format triplets"},
           {"1,234;2,345\n", "csv", "taken as decimal marks"},
           {"4,1;\n1,3;\n2,5;\n", "csv", "taken as decimal marks"},
           {"1 1 1\n1 1 1\n1 1 1\n", "table", "use --format triplets"},
           {"1\n2\n3\n4\n", "table", "use --format sized"},
           {"5 1\n1 3\n1 2\n", "system", "taken as A and then b"},
           {"1 1 .5\n2 2 1\n3 3 1\n4 4 1\n5 9 1\n", "triplets", "counted from 1, and as 5 x 9"},
       }) {
    const Input input(context, file_with(text), {.system = true});
    EXPECT_EQ(input.format(), format);
    EXPECT_THAT(input.notes(), testing::ElementsAre(HasSubstr(note)));
  }
}

TEST_F(PlainText, AnEmptyCellIsSeenWhereALongLineIsCut) {
  std::string line;
  for (int cell = 0; cell < 600'000; ++cell) line += "1,";
  // Pieces have 1 MiB and 64 KiB, or a share of that.
  for (const int piece : {1 << 20, (1 << 20) / 3 / 2 * 2}) {
    std::string damaged = line;
    damaged.replace(piece + (1 << 16) - 4, 4, "11,,");
    EXPECT_THAT(refusal_of(file_with(damaged)), HasSubstr("a cell is empty"));
  }
}

TEST_F(PlainText, ASizedFileMayHoldTwoMatrices) {
  Input input(context, file_with("2 3\n1 2 3\n4 5 6\n3 1\n7\n8\n9\n"));
  EXPECT_EQ(rows_of(input), (Rows{{1, 2, 3}, {4, 5, 6}}));
  EXPECT_EQ(part_of(input, Part::rhs), Rows{});
  EXPECT_EQ(part_of(input, Part::second), (Rows{{7}, {8}, {9}}));
}

TEST_F(PlainText, TheLocaleDoesNotMatter) {
  setenv("LOCPATH", FOXGRID_LOCALES, 1);
  if (std::setlocale(LC_ALL, "comma") == nullptr) GTEST_SKIP() << "localedef made no German locale";
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  EXPECT_EQ(read(file_with("1.5 +2.5D0\n")), (Rows{{1.5, 2.5}}));
  EXPECT_EQ(read(file_with("%%MatrixMarket MATRIX array real general\n1 1\n1.5\n")), Rows{{1.5}});
  EXPECT_NE(std::setlocale(LC_ALL, "C"), nullptr);
}

}  // namespace
}  // namespace foxgrid::test
