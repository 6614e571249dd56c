// The texts that other tools write.
#include "reading.hpp"

namespace foxgrid::test {
namespace {

using Exports = Reading;
using Cases = std::vector<std::pair<std::string, const char*>>;

std::string octave(const std::string& name, const std::string& type, const std::string& rest) {
  return "# name: " + name + "\n# type: " + type + "\n" + rest + "\n\n";
}

const std::string two_by_two = "# rows: 2\n# columns: 2\n";
const std::string octave_k =
    octave("K", "sparse matrix", "# nnz: 3\n" + two_by_two + "1 1 4\n1 2 -1.5\n2 2 3\n");
const std::string octave_b = octave("b", "matrix", "# rows: 2\n# columns: 1\n 7\n 8\n");
const std::string mat_view = "Mat Object: 1 MPI process\n  type: seqaij\n";
const std::string mat_rows = mat_view + "row 0: (0, 4.)  (1, -1.5) \nrow 1: (1, 3.) \n";
const std::string vec_view =
    "Vec Object: 2 MPI processes\n  type: mpi\nProcess [0]\n7.\nProcess [1]\n8.\n";
const std::string matlab_view =
    "%Mat Object: A 1 MPI process\n%  type: seqaij\n% Size = 2 2 \n% Nonzeros = 3 \nzzz = "
    "zeros(3,3);\nzzz = [\n1 1 4\n1 2 -1.5\n";
const std::string amgx = "%%MatrixMarket matrix coordinate real general\n%%AMGX ";
const std::string amgx_entries = "\n2 2 3\n1 1 4\n1 2 -1.5\n2 2 3\n";

TEST_F(Exports, EachFormatGivesTheSameMatrix) {
  const Cases cases{
      {octave_k, "octave"},
      {octave("K", "global float matrix", two_by_two + " 4 -1.5\r\n 0 3\r\n"), "octave"},
      {octave("K", "matrix", "# ndims: 2\n 2 2\n 4\n 0\n -1.5\n 3\n"), "octave"},
      {octave("title", "string", "# elements: 1\n# length: 4\n3 up\n") + octave_k, "octave"},
      {mat_rows + "Norm of error 1e-9, iterations 2\n", "petsc-text"},
      {mat_view + "4.0e+00 -1.5e+00 \n0.0e+00 3.0e+00 \n", "petsc-text"},
      {matlab_view + "2 2 3\n];\n A = spconvert(zzz);\n", "petsc-text"},
      {"%Mat Object: 1 MPI process\n% Size = 2 2\nM = zeros(2,2);\nM = [\n4 -1.5\n0 3\n];\n",
       "petsc-text"},
      {"0 1 0 1\n0 0 4\n0 1 -1.5\n1 1 3\n", "hypre"},
      {"1 2 1 2\n1 1 4\n1 2 -1.5\n2 2 3\n", "hypre"},
      {amgx + "base0\n2 2 3\n0 0 4\n0 1 -1.5\n1 1 3\n", "mtx"},
      {amgx + "diagonal\n2 2 1\n1 2 -1.5\n4\n3\n", "mtx"},
      {amgx + "2 2 diagonal\n2 2 0\n4 -1.5 0 3\n", "mtx"},
  };
  for (const auto& [text, format] : cases) {
    SCOPED_TRACE(text);
    const std::string path = file_with(text);
    EXPECT_EQ(Input(context, path).format(), format);
    EXPECT_EQ(read(path), (Rows{{4, -1.5}, {0, 3}}));
  }
}

TEST_F(Exports, TheRightHandSideComesWithTheMatrix) {
  const std::vector texts{octave_b + octave_k, mat_rows + vec_view,
                          amgx + "rhs" + amgx_entries + "7\n8\n",
                          amgx + "1 1 sorted rhs solution" + amgx_entries + "2\n7\n8\n2\n0\n0\n"};
  for (const std::string& text : texts) {
    Input input(context, file_with(text, "a.gz"));
    EXPECT_EQ(rows_of(input), (Rows{{4, -1.5}, {0, 3}})) << text;
    EXPECT_EQ(part_of(input, Input::Part::rhs), (Rows{{7}, {8}})) << text;
  }
}

TEST_F(Exports, AVariableIsFoundByItsPath) {
  const std::string path = file_with(
      octave("s", "scalar struct", "# ndims: 2\n 1 1\n# length: 2") + octave_k +
      octave("c", "cell", "# rows: 1\n# columns: 2") + octave("<cell-element>", "scalar", "5") +
      octave("<cell-element>", "diagonal matrix", two_by_two + "2\n6") +
      octave("z", "complex scalar", "(1,2)") + octave_b);
  EXPECT_EQ(read(path + ":/s/K"), (Rows{{4, -1.5}, {0, 3}}));
  EXPECT_EQ(read(path + ":/s/c/1"), (Rows{{5}}));
  EXPECT_EQ(read(path + ":/s/c/2"), (Rows{{2, 0}, {0, 6}}));
  EXPECT_EQ(read(path + ":b"), (Rows{{7}, {8}}));
  EXPECT_THAT(refusal_of(path + ":/z"), HasSubstr("'z' is complex"));
  EXPECT_THAT(refusal_of(path + ":/M"), HasSubstr("holds /b, /s/K, /s/c/1, /s/c/2, /z"));
}

TEST_F(Exports, PetscsSymmetricBlocksAreMirroredOnce) {
  EXPECT_EQ(
      read(file_with("Mat Object: 1 MPI process\n  type: seqsbaij\nrow 0: (0, 4.) (1, 1.) (2, 2.)\n"
                     "row 1: (0, 1.) (1, 5.)\nrow 2:\n")),
      (Rows{{4, 1, 2}, {1, 5, 0}, {2, 0, 0}}));
}

TEST_F(Exports, AllOfHypresPartsAreRead) {
  file_with("0 0 0 0\n0 0 4\n0 1 -1.5\n", "A.00000");
  EXPECT_THAT(refusal_of(folder + "/A"), HasSubstr("A.00000, line 3: column index 1, but"));
  file_with("1 1 1 1\n1 1 3\n", "A.00002");
  EXPECT_THAT(refusal_of(folder + "/A"), HasSubstr("cannot open " + folder + "/A.00001"));
  file_with("1 0 1 0\n", "A.00001");
  for (const char* name : {"/A", "/A.00000", "/A.00002"})
    EXPECT_EQ(read(folder + name), (Rows{{4, -1.5}, {0, 3}}));
  file_with("1 1 1 1\n1 1 3\n", "A.00003");
  EXPECT_THAT(refusal_of(folder + "/A"), HasSubstr("A.00003 does not go on where"));

  file_with("1 1\n1 7\n", "b.00000.gz");
  EXPECT_EQ(read(file_with("2 2\n2 8\n", "b.00001.gz")), (Rows{{7}, {8}}));
  EXPECT_EQ(read(file_with("0 1\n0 7.00000000000000e+00\n1 8.00000000000000e+00\n")),
            (Rows{{7}, {8}}));
  EXPECT_EQ(read(file_with("0 1\n0 7.0e+00\n1 8.0e+00\n")), (Rows{{0, 1}, {0, 7}, {1, 8}}));
  EXPECT_EQ(read(file_with("0 1\n0 7\n1 8\n")), (Rows{{0, 1}, {0, 7}, {1, 8}}));
  EXPECT_THAT(refusal_of(file_with("0 1\n0 7\n", "c.00000")),
              HasSubstr("2 values are declared, but 1"));
}

TEST_F(Exports, AbaqussRowsAreInTheOrderOfTheirLabels) {
  const std::string diagonal = "90,1, 90,1, 4.0\n7,6, 7,6, 3.0\n7,1, 7,1, 2.0\n-1,2, -1,2, 1.0\n";
  const std::string half = diagonal + "90,1, 7,1, 0.5\n-1,2, 7,6, 0.25\n7,6, 7,1, -1.0\n";
  Input input(context, file_with(half));
  EXPECT_EQ(rows_of(input),
            (Rows{{1, 0, 0.25, 0}, {0, 2, -1, 0.5}, {0.25, -1, 3, 0}, {0, 0.5, 0, 4}}));
  EXPECT_EQ(part_of(input, Input::Part::labels), (Rows{{-1, 2}, {7, 1}, {7, 6}, {90, 1}}));
  EXPECT_EQ(read(file_with(half + "7,1, 7,6, -2.0\n")),
            (Rows{{1, 0, 0.25, 0}, {0, 2, -2, 0}, {0, -1, 3, 0}, {0, 0.5, 0, 4}}));
  EXPECT_EQ(read(file_with(half), {.format = "table"}).size(), 7);
  EXPECT_EQ(read(file_with(diagonal)).at(0).size(), 5);
  const std::string small = "1 1 1 1 2\n1 2 1 2 1\n2 1 2 1 2\n2 2 1 1 1\n";
  EXPECT_EQ(read(file_with(small + small)).size(), 8);
  EXPECT_EQ(read(file_with(diagonal), {.format = "abaqus"}).at(0).size(), 4);
  EXPECT_THAT(refusal_of(file_with(half + "7,1.5, 7,6, 1\n"), {.format = "abaqus"}),
              HasSubstr("line 8: 7 and 1.5 are not a node and a degree"));
}

TEST_F(Exports, ADeckGivesItsNodes) {
  Input deck(
      context,
      file_with(
          "** a\n*Heading\nA bar, 2 m\n*Node, nset=all\n 9, 1., 2., 3.\n** b\n4,0.5,,1,0,0,1\n"
          "*ELEMENT\n1,9,4\n*NODE PRINT\nU\n*NODE\n70, 5., 6.,\n*NSET\nall\n"));
  EXPECT_EQ(rows_of(deck), (Rows{{1, 2, 3}, {0.5, 0, 1}, {5, 6, 0}}));
  EXPECT_EQ(part_of(deck, Input::Part::labels), (Rows{{9}, {4}, {70}}));
  EXPECT_EQ(read(file_with("*** results ***\n1.5 2\n")), (Rows{{1.5, 2}}));
}

TEST_F(Exports, CalculixsTriangleIsMirrored) {
  const std::string text = "1 1 4.5\n1 2 1\n2 2 5\n2 3 2\n3 3 6\n";
  EXPECT_EQ(read(file_with(text, "a.sti")), (Rows{{4.5, 1, 0}, {1, 5, 2}, {0, 2, 6}}));
  EXPECT_EQ(read(file_with(text, "a.txt")), (Rows{{4.5, 1, 0}, {0, 5, 2}, {0, 0, 6}}));
  EXPECT_THAT(Input(context, folder + "/a.txt").notes().at(0), HasSubstr("--symmetric would"));
}

TEST_F(Exports, OnlyTheTitleOfAnotherObjectEndsATable) {
  const std::string entries = "1 1 4.5\n2 2 1\n3 3 1\n";
  EXPECT_EQ(read(file_with(entries + "# element 2\n" + entries + "# end of matrix\n")).at(0).at(0),
            9);
  const auto parted_by = [&](const char* title) { return file_with(entries + title + entries); };
  for (const char* title : {"# mass\n", "# K2\n", "% Mff\n", "# M (3 x 3)\n"})
    EXPECT_THAT(refusal_of(parted_by(title)), HasSubstr("start another"));
  EXPECT_EQ(read(file_with(entries + "# M\n" + entries), {.format = "triplets"}).at(0).at(0), 9);
  EXPECT_EQ(read(file_with("# matrix A\n1 1\n5\n# matrix B\n1 1\n6\n")), (Rows{{5}}));
}

TEST_F(Exports, FaultsAreNamed) {
  const Cases cases{
      {octave_k + octave("M", "scalar", "1"), "(/K, /M); name one, as in"},
      {octave_k + octave_k, "(/K_1, /K_2); name one"},
      {octave("K", "sparse matrix", "# nnz: 2\n" + two_by_two + "1 1 4"),
       "2 entries are declared, but 1 follow; the file ends early"},
      {octave("K", "sparse matrix", "# nnz: 1\n" + two_by_two + "1 3 4"),
       "line 6: column index 3, but the indices run from 1 to 2"},
      {octave("K", "sparse matrix", two_by_two + "1 1 4"), "has no '# nnz:' line"},
      {octave("K", "matrix", two_by_two + "1 2\n3"), "line 6: it has 1 value, but needs 2"},
      {octave("K", "matrix", two_by_two + "1 2\n3 NA"), "line 6: 'NA' is not a number"},
      {octave("K", "matrix", "# rows: -2\n# columns: 2"), "'-2' is not a possible size"},
      {octave("K", "matrix", "# ndims: 3\n1 1 1\n5"), "has 3 dimensions"},
      {octave("K", "double_range", "1 3 1"), "save full() of it"},
      {mat_rows + mat_rows, "(/Mat_1, /Mat_2); name one"},
      {mat_view + "row 0: (0, 4.) (1, -1", "line 3: '(1, -1' is not an entry"},
      {mat_view + "row 0: (0, 4. + 1. i)", "complex values are not supported"},
      {mat_rows + "hello\nrow 2: (2, 1.)\n", "line 5: 'hello' stands among the values"},
      {mat_rows + "1 2\n", "line 5: the line does not start with 'row'"},
      {mat_view + "  rows=4, cols=4\n", "shows the values of no Mat or Vec"},
      {matlab_view, "no ']' closes the values that start on line 6"},
      {matlab_view + "];\n", "3 entries are declared, but 2 follow"},
      {"0 1 0 1\n0 0 4\n1 1 3\n2 1 3\n", "line 4: row index 2, but the indices run from 0 to 1"},
      {amgx + "rhs" + amgx_entries + "7\n", "declares 2 values after the entries, but there are 1"},
      {amgx + "rhs" + amgx_entries + "7\n8\n9\n", "line 7: this must be the length"},
      {amgx + "3 diagonal" + amgx_entries, "do not make the blocks of 3"},
      {"*NODE\n1, 0, x\n", "line 2: 'x' is not a number"},
      {"*NODE, SYSTEM=C\n1, 1, 90\n", "line 1: cylindrical and spherical"},
      {"*HEADING\n*INCLUDE, INPUT=all.msh\n", "such as the one on its line 2"},
      {"# K\n1 1 4.5\n2 2 1\n3 3 1\n# M\n1 1 4.5\n2 2 1\n",
       "line 5: this comment seems to start another"},
      {"1.5 2\n% mass matrix\n3 4\n", "if they are one, use --format table"},
      {"# vtk DataFile Version 3.0\nPOINTS 1 float\n0 0 0\n", "is a VTK file"},
      {"$MeshFormat\n2.2 0 8\n", "is a Gmsh mesh"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(refusal_of(file_with(text)), HasSubstr(cause)) << text;
  }
}

TEST_F(Exports, VariablesMayCrossThePiecesOfALongText) {
  constexpr int n = 150'000;
  std::string values;
  for (int i = 0; i < n; ++i) values += fmt::format("{:<19}\n", i);
  const std::string sizes = fmt::format("# rows: {}\n# columns: 1\n", n);
  const std::string path = file_with(octave("u", "matrix", sizes + "x\n" + values) +
                                     octave("v", "matrix", sizes + values) + octave_k);
  Input input(context, path + ":/v");
  const Rows rows = rows_of(input);
  ASSERT_EQ(rows.size(), n);
  for (int i = 0; i < n; ++i) ASSERT_EQ(rows[i][0], i);
  EXPECT_THAT(message_of([&] { Input(context, path + ":/u"); }), HasSubstr("line 5: 'x'"));
}

}  // namespace
}  // namespace foxgrid::test
