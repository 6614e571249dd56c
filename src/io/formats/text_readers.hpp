// The readers of text, which are collective, and the tests of a file's start that choose among
// them.
#pragma once

#include <string_view>

#include "io/matrices/source.hpp"

namespace foxgrid::detail {

std::unique_ptr<Source> open_matrix_market(Runtime& runtime, InputFile file,
                                           const InputOptions& options);

// Numbers without a banner: a table, triplets, Abaqus's five columns, or one of the plain layouts.
std::unique_ptr<Source> open_plain_text(Runtime& runtime, InputFile file,
                                        const InputOptions& options);

// The files of these two may hold several variables, one of which `file.object` names.
std::unique_ptr<Source> open_octave(Runtime& runtime, InputFile file, const InputOptions& options);
std::unique_ptr<Source> open_petsc_text(Runtime& runtime, InputFile file,
                                        const InputOptions& options);

// With the other parts that lie beside the file.
std::unique_ptr<Source> open_hypre(Runtime& runtime, InputFile file, const InputOptions& options);

std::unique_ptr<Source> open_input_deck(Runtime& runtime, InputFile file,
                                        const InputOptions& options);

bool is_octave_text(std::string_view start);
bool is_petsc_text(std::string_view start);
bool is_hypre_text(std::string_view start, const std::string& name);
bool is_input_deck(std::string_view start);

// "octave", "petsc-text", "hypre" or "inp". Empty for any other text, but it throws if that has the
// marks of a format that is not read, whose numbers must not be taken for a table.
std::string_view exported_format_of(std::string_view start, const std::string& name);

}  // namespace foxgrid::detail
