#include "io/formats/text_readers.hpp"

#include <array>

#include "io/formats/sectioned_text/sections.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

void refuse_unread_formats(std::string_view start, const std::string& name) {
  // How a line before the first numbers starts, in lower case.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> marks{{
      {"octave-1-", "in Octave's binary format; save it with -text or -v7"},
      {"%%nvamgbinary", "in AMGX's binary format; set matrix_writer to matrixmarket"},
      {"$meshformat", "a Gmsh mesh, which is not read"},
      {"# vtk datafile", "a VTK file, which is not read"},
      {"foamfile", "an OpenFOAM file, which is not read"},
      {"dmig ", "a Nastran matrix, which is not read"},
      {"dmig,", "a Nastran matrix, which is not read"},
      {"dmig*", "a Nastran matrix, which is not read"},
      {"begin bulk", "a Nastran deck, which is not read"},
      {"end_header", "a PLY mesh, which is not read"},
      {"epetra::", "what Epetra prints, which is not read; write it as Matrix Market"},
  }};
  for (const std::string_view line : opening_lines(start)) {
    const std::vector<std::string> words = lower_case_words(line.substr(0, 64));
    if (to_real(words[0])) return;
    std::string text;
    for (const std::string& word : words) text += word + ' ';
    for (const auto& [mark, what] : marks) {
      if (text.starts_with(mark)) throw bad_input("{} is {}", name, what);
    }
  }
}

}  // namespace

std::string_view exported_format_of(std::string_view start, const std::string& name) {
  if (is_octave_text(start)) return "octave";
  if (is_petsc_text(start)) return "petsc-text";
  if (is_input_deck(start)) return "inp";
  if (is_hypre_text(start, name)) return "hypre";
  refuse_unread_formats(start, name);
  return "";
}

}  // namespace foxgrid::detail
