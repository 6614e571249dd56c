// The named matrices of a text, and the checks of what its headings declare.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/formats/plain_text/plain_sources.hpp"

namespace foxgrid::detail {

struct TextVariable {
  std::string path;  // such as "/K"
  Range numbers;
  BlockOpener open;
};

// Collective. Opens the variable that `object` names, or else the one that choose_variable() would.
// Variables that share a path are numbered. `layout` has the format and any notes.
std::unique_ptr<Source> open_variable(Runtime& runtime, std::shared_ptr<ParsedNumbers> text,
                                      std::vector<TextVariable> variables,
                                      const std::string& object, PlainLayout layout,
                                      const InputOptions& options);

// Collective. Refuses a line among these positions that has not `width` numbers.
void require_line_width(const ParsedNumbers& text, Range positions, std::int64_t width);

// Collective. Refuses triplets whose indices lie outside their matrix.
void require_indices(const ParsedNumbers& text, const NumberBlock& triplets);

// Collective. Returns the block that is declared on `line`, if it ends at the position `end` and
// has a triplet, a row or a value on each line, as its kind needs.
NumberBlock checked_block(const ParsedNumbers& text, const NumberBlock& block, std::int64_t end,
                          std::int64_t line);

// A size as a heading spells it. `where` is for the message.
std::int64_t declared_size(std::string_view word, const std::string& where);

}  // namespace foxgrid::detail
